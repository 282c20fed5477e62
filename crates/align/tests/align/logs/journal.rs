//! A journal beside a clock log.

use syncline_align::{Options, align};
use syncline_event::Input;
use syncline_sim::{MS, SECOND, US};

use super::WALL;
use super::clock_logs::clock_log;
use crate::dialogue::opened;
use crate::judge::{figures, places};
use crate::workload::BOOT;

/// Each of the `entries` has the digit of its boot's id, its monotonic time, and by how much the wall clock was then
/// ahead of its usual offset.
pub fn journal(entries: &[(char, i64, i64)]) -> Input {
    let line = |&(boot, time, ahead): &(char, i64, i64)| {
        let (boot, wall, time) = (boot.to_string().repeat(32), (WALL + time + ahead) / US, time / US);
        format!(
            r#"{{"__REALTIME_TIMESTAMP":"{wall}","__MONOTONIC_TIMESTAMP":"{time}","_BOOT_ID":"{boot}","_HOSTNAME":"box","MESSAGE":"up"}}"#
        ) + "\n"
    };
    opened("journal.json", String::from_iter(entries.iter().map(line)).as_bytes())
}

fn unbounded(entries: &[(char, i64, i64)]) -> usize {
    let inputs = [clock_log(&[], None), journal(entries)];
    let alignment = align(&inputs, &Options::default()).unwrap();
    figures(&places(&inputs, &alignment, 1), entries.iter().map(|entry| entry.1)).unbounded
}

fn entries(boot: char, start: i64, count: i64, ahead: i64) -> Vec<(char, i64, i64)> {
    (0..count).map(|number| (boot, start + number * 17_123 * US + number * number * US, ahead)).collect()
}

#[test]
fn entries_of_another_boot_at_the_same_time_of_day_get_no_bound() {
    let own = entries('a', BOOT + SECOND, 100, 0);
    assert_eq!(unbounded(&own), 0);
    assert_eq!(unbounded(&[entries('b', 5 * SECOND, 30, BOOT - 4_900 * MS), own].concat()), 30);
}

#[test]
fn entries_from_before_a_step_back_get_no_bound_in_a_journal_of_several_boots() {
    let (older, early) =
        (entries('b', 5 * SECOND, 10, -9_000 * SECOND), entries('a', BOOT - 20 * SECOND, 30, 20_100 * MS));
    assert_eq!(unbounded(&[older, early, entries('a', BOOT + SECOND, 100, 0)].concat()), 40);
}
