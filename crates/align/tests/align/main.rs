//! The aligner against simulated recordings, whose truth is known.

mod ctf_host;
mod guests;
mod judge;
mod logs;
mod one_machine;
mod overrides;
mod packets;
mod strangers;
mod workload;
