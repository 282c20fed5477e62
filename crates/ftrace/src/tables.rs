//! The kernel's tables that a trace.dat stores as text.

/// The texts of the kernel's `kallsyms`, `printk_formats` and `saved_cmdlines`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tables {
    pub symbols: Vec<u8>,
    pub strings: Vec<u8>,
    pub thread_names: Vec<u8>,
}
