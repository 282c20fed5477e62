//! Reads packet captures: pcap and pcapng.
//!
//! Each packet is one event, whose stamp is the capturing machine's wall clock in nanoseconds.

mod fields;
mod frames;
mod headers;
mod identity;
mod index;
mod link;
mod source;
mod text;

pub use frames::recognises;
pub use source::Capture;
