use syncline_execution::Relation;
use syncline_stalls::{Account, Query};

use crate::support::*;

#[test]
fn two_real_guests_lose_time_to_wakeups_and_to_each_other() {
    let inputs = syncline_input::open(&["../../samples/kvm-two-guests"], &Default::default()).unwrap();
    let alignment = syncline_align::align(&inputs, &Default::default()).unwrap();
    let report = model_of_all_time(&inputs, &alignment).account(&Query::default());
    let web = section(&report, "web");
    let woken: u64 = web.tasks.iter().filter_map(|task| task.parts.woken).sum();
    assert!((250_000_000..350_000_000).contains(&woken), "{woken}");
    assert_ne!(web.tasks[0].name, "trace-cmd");

    let culprits: Vec<_> =
        web.cpus.iter().flat_map(|cpu| &cpu.causes).filter_map(|it| it.cause.by.as_ref()).collect();
    assert!(
        culprits.iter().any(|by| by.relation == Relation::OtherGuest
            && by.task.as_ref().is_some_and(|task| task.machine == "db"))
    );
    assert!(culprits.iter().any(|by| by.relation == Relation::OwnMonitor));
}
