//! Serves a timeline to a browser.
