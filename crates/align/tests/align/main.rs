//! The aligner against simulated recordings, whose truth is known.

mod captures;
mod computed_stamps;
mod ctf_host;
mod damage;
mod dialogue;
mod guests;
mod ids;
mod judge;
mod kernel_behaviour;
mod kernel_clocks;
mod logs;
mod lookalikes;
mod nesting;
mod nonsense;
mod one_machine;
mod overrides;
mod own_clocks;
mod packet_identity;
mod packets;
mod pauses;
mod recorded;
mod slices;
mod strangers;
mod sweep;
mod workload;
mod zones;
