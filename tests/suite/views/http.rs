//! Enough of HTTP to talk to the servers that these tests start on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::support::Repo;

pub const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

/// A server's process, which ends with the test.
pub struct Service {
    child: Child,
    pub port: u16,
    /// What follows the port in the address that the server printed: `/SECRET`.
    pub base: String,
}

impl Service {
    /// Starts a server that prints its port after `marker`.
    pub fn start(command: &mut Command, marker: &str) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let rest = lines.find_map(|line| Some(line.ok()?.split_once(marker)?.1.to_owned()));
        let rest = rest.unwrap();
        let (port, base) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
        let base = base.rsplit_once('/').map_or("", |(base, _)| base).to_owned();
        Self { child, port: port.parse().unwrap(), base }
    }

    pub fn web(repo: &Repo) -> Self {
        Self::web_with(repo, "--port 0")
    }

    pub fn web_with(repo: &Repo, options: &str) -> Self {
        let mut command = repo.command("git-board");
        command.args(["--json", "web"]).args(options.split(' '));
        Self::start(&mut command, r#"{"url":"http://127.0.0.1:"#)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}/", self.port, self.base)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.ask(&format!("GET {path}"), &[&format!("Host: 127.0.0.1:{}", self.port)], "")
    }

    /// Posts a form as the page would.
    pub fn post(&self, path: &str, form: &str) -> Reply {
        self.ask(
            &format!("POST {path}"),
            &["Host: localhost", "Origin: http://localhost", FORM],
            form,
        )
    }

    /// Sends a request such as "GET /board" to that path below the server's address.
    pub fn ask(&self, request: &str, headers: &[&str], body: &str) -> Reply {
        self.ask_at_root(&request.replacen(' ', &format!(" {}", self.base), 1), headers, body)
    }

    pub fn ask_at_root(&self, request: &str, headers: &[&str], body: &str) -> Reply {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let length = body.len();
        let text = format!("{request} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(text.as_bytes()).unwrap();
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while stream.read_line(&mut head).unwrap() > 2 {}
        let mut reply = Reply { status: head[9..12].parse().unwrap(), head, body: String::new() };
        let length = reply.header("Content-Length").map_or(0, |length| length.parse().unwrap());
        stream.take(length).read_to_string(&mut reply.body).unwrap();
        reply
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
