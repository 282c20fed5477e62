//! The Linux kernel's event formats and print formats.
