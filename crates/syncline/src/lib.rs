//! Puts Linux traces and logs on one timeline, and says how far off each time can be.
