//! Each witness knows one thing about how the events of two clocks are related, and nothing of how a link is
//! fitted.

mod boots;
mod clock_log;
mod contract;
mod declared;
mod epoch_order;
mod event_pairs;
mod exported;
mod given;
mod messages;
mod net_events;
mod origin;
mod packets;
mod printk;
mod round_trips;
mod runs;
mod same_wall;
mod snapshots;
mod spans;
mod stray_service;
mod timers;
mod tsc_offsets;
mod twins;
mod vm;
mod vm_deadlines;
mod vm_interrupts;
mod vm_keys;
mod vm_migrations;
mod vm_wakers;
mod wall_readings;
mod workers;
mod writes;

pub(crate) use contract::{Context, Witness};
pub(crate) use event_pairs::idle_pairs;
pub(crate) use vm::declaration;

/// Within each round they are asked in this order, so the stronger of two stands first.
pub(crate) const WITNESSES: &[&dyn Witness] = &[
    &exported::Exported,
    &snapshots::Snapshots,
    &twins::Twins,
    &vm::VmWindows,
    &runs::Runs,
    &writes::Writes,
    &net_events::NetEvents,
    &packets::Packets,
    &event_pairs::EventPairs,
    &spans::Spans,
    &given::Given,
    &wall_readings::WallReadings,
    &declared::SameBoot,
    &origin::SameOrigin,
    &clock_log::ClockLog,
    &timers::TimerReadings,
    &declared::SameHostInAgentRecords,
    &declared::SameHostname,
    &printk::Printk,
    &tsc_offsets::TscOffsets,
    &round_trips::RoundTrips,
    &declared::WallOffsets,
    &same_wall::SameWallClock,
    &epoch_order::EpochOrder,
];
