//! As much of HTTP/1.1 as a browser needs to load a page and post to it.

use std::io::{self, BufRead, Read, Write};

use crate::limits::LONGEST_HEAD;

const MOST_HEADERS: usize = 64;

/// The page may load and ask nothing but what this server has, and no other page may embed or read it.
const PROTECTIONS: &str = "\
Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
require-trusted-types-for 'script'\r\n\
Cross-Origin-Opener-Policy: same-origin\r\n\
Cross-Origin-Resource-Policy: same-origin\r\n\
Referrer-Policy: no-referrer\r\n\
X-Content-Type-Options: nosniff\r\n\
Cache-Control: no-store\r\n";

/// A request without its body.
pub struct Head {
    pub method: String,
    pub path: String,
    headers: Vec<(String, String)>,
}

impl Head {
    /// `None` if the connection ends, or brings anything but a head of a tolerable size.
    pub fn read(connection: &mut impl BufRead) -> Option<Self> {
        let (mut bytes, mut limited) = (Vec::new(), connection.take(LONGEST_HEAD));
        while limited.read_until(b'\n', &mut bytes).ok()? > "\r\n".len() {}
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&bytes).ok().filter(httparse::Status::is_complete)?;
        let owned = |header: &httparse::Header| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into())
        };
        Some(Self {
            method: request.method?.into(),
            path: request.path?.into(),
            headers: request.headers.iter().map(owned).collect(),
        })
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| &**value)
    }
}

pub struct Response {
    status: &'static str,
    header: (&'static str, String),
    body: Vec<u8>,
}

impl Response {
    const OK: &str = "200 OK";

    pub fn ok(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status: Self::OK,
            header: ("Content-Type", format!("{content_type}; charset=utf-8")),
            body: body.into(),
        }
    }

    pub fn refusal(status: &'static str, reason: &str) -> Self {
        Self { status, ..Self::ok("text/plain", reason) }
    }

    pub fn redirect(path: String) -> Self {
        Self { status: "303 See Other", header: ("Location", path), body: Vec::new() }
    }

    /// After anything but success, a body may have been left unread.
    pub fn keeps_connection(&self) -> bool {
        self.status == Self::OK
    }

    pub fn write(&self, mut connection: impl Write) -> io::Result<()> {
        let Self { status, header: (name, value), body } = self;
        let (length, future) = (body.len(), if self.keeps_connection() { "keep-alive" } else { "close" });
        let head = format!(
            "HTTP/1.1 {status}\r\n{name}: {value}\r\nContent-Length: {length}\r\nConnection: {future}\r\n{PROTECTIONS}\r\n"
        );
        connection.write_all(head.as_bytes())?;
        connection.write_all(body)
    }
}
