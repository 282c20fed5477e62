use std::fs;
use std::path::Path;
use std::process::Command;

use syncline_sim::{MS, Recorded, Scenario, Vm};
use tempfile::TempDir;

use crate::{Outcome, command, events, outcome};

const INPUTS: [&str; 2] = ["host.dat", "web.dat"];

fn recording() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Scenario::pair(1, 20 * MS, Vm { recorded: Recorded::Exact, ..Vm::new("web", 2) })
        .write(folder.path())
        .unwrap();
    folder
}

fn export(folder: &TempDir, arguments: &[&str]) -> Outcome {
    outcome(command(&["export"]).args(arguments).args(INPUTS).current_dir(folder))
}

fn contents(folder: &TempDir) -> Vec<(String, Vec<u8>)> {
    let file = |path: &Path| (path.file_name().unwrap().display().to_string(), fs::read(path).unwrap());
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| file(&entry.unwrap().path())).collect();
    files.sort();
    files
}

#[test]
fn the_name_or_the_option_chooses_the_format() {
    let folder = recording();
    let start = |arguments: &[&str]| {
        assert_eq!(export(&folder, arguments).status, 0);
        fs::read(folder.path().join(arguments[1])).unwrap()[..4].to_vec()
    };
    assert_eq!(start(&["-o", "a.PARQUET"]), b"PAR1");
    assert_eq!(start(&["-o", "b.dat", "--format", "parquet"]), b"PAR1");
    assert_eq!(start(&["-o", "c.pftrace"])[0], b'\n');
    assert_eq!(start(&["-o", "d", "--format", "trace-dat"]), b"\x17\x08\x44t");
    assert!(folder.path().join("d-web").exists());
    assert!(export(&folder, &["-o", "e.txt"]).err.contains("--format"));
}

#[test]
fn copies_align_as_their_originals_did() {
    let folder = recording();
    assert_eq!(export(&folder, &["-o", "fixed.dat"]).status, 0);
    let times = |names: [&str; 2]| -> Vec<_> {
        let paths = names.map(|name| folder.path().join(name).display().to_string());
        events(&[&paths[0], &paths[1]])
            .iter()
            .map(|event| (event["time"].clone(), event["machine"].clone()))
            .collect()
    };
    assert!(times(["fixed.dat", "fixed-web.dat"]) == times(INPUTS));
}

#[test]
fn any_existing_file_stops_the_whole_export_unless_it_is_forced() {
    let folder = recording();
    fs::write(folder.path().join("fixed-web.dat"), "mine").unwrap();
    let before = contents(&folder);
    let refused = export(&folder, &["-o", "fixed.dat"]);
    assert!(
        refused.status == 2 && refused.err.contains("fixed-web.dat exists") && contents(&folder) == before
    );
    assert_eq!(export(&folder, &["-o", "fixed.dat", "--force"]).status, 0);
    assert!(fs::read(folder.path().join("fixed-web.dat")).unwrap().len() > 1000);
}

#[test]
fn an_input_is_never_replaced_under_any_name() {
    let folder = recording();
    std::os::unix::fs::symlink("web.dat", folder.path().join("link-web.dat")).unwrap();
    let before = contents(&folder);
    for name in ["host.dat", "./web.dat", "link.dat"] {
        let refused = export(&folder, &["-o", name, "--force"]);
        assert!(refused.status == 2 && refused.err.contains("would change the input"), "{}", refused.err);
    }
    assert!(contents(&folder) == before);
}

#[test]
fn filters_that_pass_nothing_write_nothing() {
    let folder = recording();
    for name in ["a.pftrace", "a.parquet", "a.dat"] {
        assert_eq!(export(&folder, &["-o", name, "--grep", "no such text"]).status, 2);
    }
    assert_eq!(contents(&folder).len(), 2);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = recording();
    for name in ["old.pftrace", "old.parquet", "old.dat"] {
        fs::write(folder.path().join(name), "old").unwrap();
        let before = contents(&folder);
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"ulimit -f 8; exec "$@""#, "sh", env!("CARGO_BIN_EXE_syncline")]);
        let failed = outcome(limited.args(["export", "-f", "-o", name]).args(INPUTS).current_dir(&folder));
        assert!(failed.status == 2 && failed.err.contains(&format!("cannot write {name}")), "{}", failed.err);
        assert!(contents(&folder) == before);
    }
}
