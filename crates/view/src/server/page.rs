//! The page's files, which are part of the program. No path of a request ever reaches the file system.

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../page/", $path))),)*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "api.js",
    "banners.js",
    "clocks/impossible.js",
    "clocks/page.js",
    "clocks/plot.js",
    "dialogs/filter.js",
    "dialogs/plot.js",
    "dialogs/tracks.js",
    "dom.js",
    "format.js",
    "frame.js",
    "graph/axis.js",
    "graph/brush.js",
    "graph/data.js",
    "graph/graph.js",
    "graph/layout.js",
    "graph/overlay.js",
    "graph/paint-rows.js",
    "graph/paint-series.js",
    "graph/paint-ticks.js",
    "graph/pointer.js",
    "graph/probe.js",
    "icon.svg",
    "index.html",
    "keys.js",
    "link.js",
    "main.js",
    "panel/details.js",
    "panel/markers.js",
    "panel/search.js",
    "panel/stalls.js",
    "panel/table.js",
    "recording.js",
    "selection.js",
    "state.js",
    "style/clocks.css",
    "style/frame.css",
    "style/graph.css",
    "style/panel.css",
    "style/theme.css",
    "theme.js",
    "track.js",
    "viewport.js",
    "work.js",
];

/// The media type and the text of a file.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    let path = if path.is_empty() { "index.html" } else { path };
    let (_, text) = FILES.iter().find(|(name, _)| *name == path)?;
    let media_type = match path.rsplit_once('.')?.1 {
        "html" => "text/html",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "text/javascript",
    };
    Some((media_type, text))
}
