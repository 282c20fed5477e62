use crate::{fail, json, succeed};

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn says_what_ran_just_before_a_log_line() {
    let table = succeed(&["stalls", "perf-clock-step", "--around", "served request 800$", "--before", "5ms"]);
    let rows: Vec<_> = table.lines().map(words).collect();
    assert!(rows.contains(&words("0 0.90 18% 4.10 82% worker-2-135 0.90")), "{table}");
    assert!(rows.contains(&words("1 0.31 6% 4.69 94% worker-1-134 0.31")), "{table}");
    assert!(table.contains("Enable sched:sched_waking"), "{table}");
}

#[test]
fn a_baseline_is_the_json_of_an_earlier_run_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("before.json");
    let compare = ["stalls", "kvm-two-guests", "--baseline", path.to_str().unwrap(), "--from", "+6s"];
    std::fs::write(&path, json(&["stalls", "kvm-two-guests", "--json"]).to_string()).unwrap();
    assert!(succeed(&compare).lines().any(|line| words(line).ends_with(&["before", "after", "change"])));
    std::fs::write(&path, "[1, 2]").unwrap();
    assert!(fail(2, &compare).contains("before.json"));
}

#[test]
fn a_bound_is_rounded_up() {
    let report = json(&["stalls", "--json", "kvm-two-guests"]);
    let table = succeed(&["stalls", "kvm-two-guests"]);
    let shown = table.split_once("Longest stalls").unwrap().1.split('±').skip(1);
    let shown: Vec<f64> = shown.map(|rest| rest.split_once(" µs").unwrap().0.parse().unwrap()).collect();
    let exact =
        report["stalls"].as_array().unwrap().iter().map(|stall| stall["error"].as_f64().unwrap() / 1e3);
    assert_eq!(report["stalls"].as_array().unwrap().len(), 100);
    assert!(shown.len() == 8 && shown.iter().zip(exact).all(|(&shown, exact)| shown >= exact), "{table}");
}
