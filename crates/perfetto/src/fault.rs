//! Why a packet was not read.

#[derive(Debug)]
pub enum Fault {
    /// The packet is skipped.
    Damaged,
    /// The whole trace is not read.
    Refused(String),
}

pub type Result<T = ()> = std::result::Result<T, Fault>;

pub fn too_large<T>(what: &str, limit: usize) -> Result<T> {
    Err(Fault::Refused(format!("{what} is larger than the limit of {} MiB", limit >> 20)))
}
