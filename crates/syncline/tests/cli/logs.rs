use std::fs;

use serde_json::json;

use crate::{fail, json};

#[test]
fn each_log_can_be_given_its_own_unit_and_clock() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.log", "b.log"] {
        fs::write(folder.path().join(name), "7 up\n8 down\n").unwrap();
    }
    let folder = folder.path().to_str().unwrap();
    let info =
        json(&["info", "--json", folder, "--log-unit=ms", "--log-unit=b.log=us", "--log-clock=a.log=boot"]);
    let read =
        |index: usize| json!([info["inputs"][index]["first_raw"], info["inputs"][index]["clock"]["name"]]);
    assert_eq!([read(0), read(1)], [json!([7_000_000, "boot"]), json!([7000, "unknown"])]);
    assert!(
        fail(2, &["info", folder, "--log-unit=s", "--log-clock=c.log=raw"]).contains("none of the inputs")
    );
}
