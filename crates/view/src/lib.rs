//! Serves a timeline to a browser.
//!
//! A [`Viewer`] answers the page's questions from indexes that it builds when they are first needed, so
//! that an answer costs as much as its pixels and not as its events. A [`Server`] carries them over HTTP.
//!
//! ```no_run
//! # fn show(inputs: &[syncline_event::Input], filters: &dyn syncline_view::Filters) -> Result<(), Box<dyn std::error::Error>> {
//! use syncline_view::{Server, Viewer};
//!
//! let aligned = syncline_align::align(inputs, &Default::default())?;
//! let recorded = aligned.as_recorded();
//! let server = Server::bind(0)?;
//! println!("{}", server.address());
//! server.run(&Viewer::new(inputs, &aligned, &recorded, filters))
//! # }
//! ```

mod aligned_inputs;
mod answers;
mod axis;
mod error;
mod fill;
mod filters;
mod grid;
mod index;
pub mod limits;
mod memo;
mod protocol;
mod server;
mod states;
mod track;
#[cfg(test)]
mod types;
mod view_cache;
mod viewer;

pub use error::Error;
pub use filters::{FilterOption, FilterValues, Filters};
pub use server::Server;
pub use viewer::Viewer;
