//! Finds recordings and opens each with the reader that its content calls for.
