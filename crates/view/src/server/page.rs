//! The page's files. A release holds them, and a debug build reads them from the source tree.

use std::borrow::Cow;

use rust_embed::Embed;

#[derive(Embed)]
#[folder = "page"]
struct Page;

/// The media type and the content of a file.
pub fn file(path: &str) -> Option<(&'static str, Cow<'static, [u8]>)> {
    let path = if path.is_empty() { "index.html" } else { path };
    // Only a listed name is looked up, so that no path of a request ever reaches the file system.
    let name = Page::iter().find(|name| name == path)?;
    let media_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        "js" => "text/javascript",
        _ => return None,
    };
    Some((media_type, Page::get(&name)?.data))
}
