use syncline_stalls::{Account, BaselineError, Query, Report, Scope};

use crate::guest::{host, with_guests};
use crate::support::*;

/// As release 0.1 wrote it. Every later release must read it.
const VERSION_1: &str = r#"{"syncline_stalls": 1, "unit": "ns", "ranges": [[0, 4000]], "length": 4000,
  "group": "thread", "stalls": [], "missing": [], "machines": [{"name": "web", "parent": "host", "depth": 1,
  "traced": true, "error": 3, "tasks": [], "cpus": [{"name": "CPU 0/KVM", "tid": 7, "cpu": 0, "members": 1,
  "total": 4000, "lost": 400, "ran": [], "parts": {"running": 3600, "hypervisor": 400, "preempted": 0,
  "woken": null, "halted": 0, "queued": 0, "blocked": 0, "asleep": 0, "idle": 0, "not_recorded": 0},
  "causes": [{"part": "hypervisor", "on": "host", "reason": "MSR_WRITE", "by": null, "length": 400,
  "count": 2}]}]}]}"#;

fn now() -> Report {
    with_guests(host(true), 2000).account(&Query { cpus: vec![0..=0], ..Query::default() })
}

#[test]
fn runs_of_different_lengths_are_compared_by_rate() {
    let changes = now().changes_since(&Report::from_json(VERSION_1.as_bytes()).unwrap()).unwrap();
    let change = |scope, name: &str| {
        let found = changes
            .iter()
            .find(|it| (it.machine.as_str(), it.scope, it.name.as_str()) == ("web", scope, name));
        found.map(|change| (change.before, change.after)).unwrap()
    };
    assert_eq!(change(Scope::Cause, "hypervisor: MSR_WRITE"), (Some(100.0), Some(3.5)));
    assert_eq!(change(Scope::Cause, "preempted by guest db"), (Some(0.0), Some(50.0)));
    // The earlier run could not see these, which is not the same as having none.
    assert_eq!(change(Scope::Part, "woken"), (None, Some(158.5)));
    assert_eq!(change(Scope::Cause, "woken, behind a task of host"), (None, Some(158.5)));
}

#[test]
fn a_report_survives_being_saved_with_a_byte_order_mark() {
    let json = format!("\u{feff}{}", serde_json::to_string_pretty(&now()).unwrap().replace('\n', "\r\n"));
    assert_eq!(Report::from_json(json.as_bytes()).unwrap(), now());
}

#[test]
fn a_baseline_that_does_not_fit_is_refused() {
    let read = |json: &str| Report::from_json(json.as_bytes());
    assert!(matches!(read(r#"{"unit": "ns", "inputs": []}"#), Err(BaselineError::NotAReport(_))));
    assert!(matches!(read(r#"{"syncline_stalls": 3}"#), Err(BaselineError::TooNew(3))));
    let stranger = model([(host(true), machine("other", None, &[]))]).account(&Query::default());
    assert!(matches!(now().changes_since(&stranger), Err(BaselineError::NoCommonMachine { .. })));
}
