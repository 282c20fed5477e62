//! The Linux kernel's event formats and print formats, as trace.dat and perf.data embed them.
//!
//! [`TracingData`] reads the header that the two files share. [`Tracepoints`] then decodes an event's
//! bytes: which kind it is, its fields, and the text that the kernel would print.
//!
//! ```
//! use syncline_tracepoint::{Abi, ByteOrder, EventFormat, Tracepoints};
//!
//! let abi = Abi { order: ByteOrder::Little, long_bytes: 8 };
//! let text = "name: softirq_entry\nID: 7\nformat:\n\
//!     \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
//!     \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\
//!     \tfield:unsigned int vec;\toffset:8;\tsize:4;\tsigned:0;\n\
//!     print fmt: \"vec=%u\", REC->vec\n";
//! let tracepoints = Tracepoints::new(abi, vec![EventFormat::parse("irq", text, abi).unwrap()]);
//!
//! let event = [7, 0, 0, 0, 42, 0, 0, 0, 3, 0, 0, 0];
//! let (kind, tid) = tracepoints.identify(&event).unwrap();
//! assert_eq!((tid, tracepoints.integer(kind, 0, &event)), (Some(42), Some(3)));
//!
//! let mut line = Vec::new();
//! tracepoints.write_text(kind, &event, &mut line);
//! assert_eq!(line, b"vec=3");
//! ```

mod abi;
mod field;
mod format;
pub mod limits;
mod print;
mod scanner;
mod sections;
mod tables;
mod tracepoints;

pub use abi::{Abi, ByteOrder};
pub use field::Field;
pub use format::EventFormat;
pub use scanner::{Malformed, Scanner};
pub use sections::{MAGIC, Preamble, TracingData};
pub use tables::{ThreadNames, parse_thread_names};
pub use tracepoints::Tracepoints;
