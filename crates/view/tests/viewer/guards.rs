use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;

use syncline_sim::Script;
use syncline_view::Server;

use crate::single;

struct Client {
    host: String,
    /// With a slash at each end.
    root: String,
    one_visit: String,
}

impl Client {
    fn of_new_server() -> Self {
        let mut log = Script::kernel("private.dat");
        log.sched_waking(5, 0, 1, 2, 0);
        let (server, viewer) = (Server::bind(0).unwrap(), single(log));
        let split = |address: String| {
            let (host, path) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
            (host.to_owned(), format!("/{path}"))
        };
        let ((host, root), (_, one_visit)) = (split(server.address()), split(server.address_for_one_visit()));
        std::thread::spawn(move || server.run(viewer));
        Self { host, root, one_visit }
    }

    fn send(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn get(&self, path: &str) -> String {
        self.send(&format!("GET {path} HTTP/1.1\r\nHost: {}\r\n\r\n", self.host))
    }

    fn ask_overview(&self, root: &str, host: &str) -> String {
        let body = r#"{"question": "overview"}"#;
        self.send(&format!("POST {root}ask HTTP/1.1\r\n{host}Content-Length: {}\r\n\r\n{body}", body.len()))
    }
}

fn status(response: &str) -> &str {
    &response[9..12]
}

#[test]
fn nothing_is_served_without_the_token() {
    let client = Client::of_new_server();
    assert!(client.host.starts_with("127.0.0.1:"));
    assert!(client.ask_overview(&client.root, "Host: localhost\r\n").contains("private.dat"));
    let other_token = Client::of_new_server().root;
    for root in ["/", "//", &other_token, &format!("{}/", &client.root[..32]), &format!("/x{}", client.root)]
    {
        for response in [client.get(root), client.ask_overview(root, "Host: localhost\r\n")] {
            assert_eq!(status(&response), "403", "{root}");
            assert!(!response.contains(&client.root[1..33]));
        }
    }
}

#[test]
fn only_the_names_of_the_loopback_interface_are_answered() {
    let client = Client::of_new_server();
    let answer =
        |host: &str| status(&client.ask_overview(&client.root, &format!("Host: {host}\r\n"))).to_owned();
    assert_eq!(["127.0.0.1:1", "localhost:7000", "[::1]:80"].map(answer), ["200"; 3]);
    assert_eq!(
        ["site.example", "localhost.site.example:80", "localhost:80@site.example", ""].map(answer),
        ["403"; 4]
    );
    assert_eq!(status(&client.ask_overview(&client.root, "")), "403");
}

#[test]
fn no_path_leads_to_a_file() {
    let client = Client::of_new_server();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for path in
        ["Cargo.toml", "../Cargo.toml", "%2e%2e/Cargo.toml", "style/../main.js", "private.dat", manifest]
    {
        assert_eq!(status(&client.get(&format!("{}{path}", client.root))), "404", "{path}");
    }
}

#[test]
fn every_file_of_the_page_is_served_under_a_strict_policy() {
    fn check(client: &Client, folder: &Path, prefix: &str) {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.path().is_dir() {
                check(client, &entry.path(), &format!("{name}/"));
            } else if !["types.d.ts", "tsconfig.json"].contains(&&*name) {
                let response = client.get(&format!("{}{name}", client.root));
                assert!(response.ends_with(&std::fs::read_to_string(entry.path()).unwrap()), "{name}");
                assert!(response.contains("Content-Security-Policy: default-src 'none'; script-src 'self';"));
            }
        }
    }
    check(&Client::of_new_server(), &Path::new(env!("CARGO_MANIFEST_DIR")).join("page"), "");
}

#[test]
fn the_address_given_to_the_browser_works_once() {
    let client = Client::of_new_server();
    assert!(client.get(&client.one_visit).contains(&format!("Location: {}\r\n", client.root)));
    assert_eq!(status(&client.get(&client.one_visit)), "403");
}

#[test]
fn a_length_that_is_merely_claimed_is_refused_and_the_server_goes_on() {
    let client = Client::of_new_server();
    let huge =
        format!("POST {}ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n", client.root);
    assert_eq!(status(&client.send(&huge)), "413");
    assert_eq!(client.send("not a request\r\n\r\n"), "");
    assert_eq!(status(&client.get(&client.root)), "200");
}
