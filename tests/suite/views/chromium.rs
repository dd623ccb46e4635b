//! Chromium, driven through WebDriver.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::http::Service;
use super::until;
use crate::support::Repo;

/// WebDriver's names for keys.
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

pub struct Chromium {
    driver: Service,
    session: String,
}

impl Chromium {
    pub fn start(repo: &Repo) -> Self {
        // With port 0, chromedriver can choose one that is taken for IPv4, and then exits.
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = repo.command("chromedriver");
        let driver = Service::start(command.arg(format!("--port={port}")), "successfully on port ");
        let args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            // A click misses while a key's scroll is still moving the page.
            "--disable-smooth-scrolling",
            "--window-size=1400,900",
        ];
        // Chromium will not start as root with its sandbox.
        #[cfg(unix)]
        let args = if rustix::process::geteuid().is_root() {
            [args, vec!["--no-sandbox"]].concat()
        } else {
            args
        };
        let options =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser = Self { driver, session: "/session".into() };
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": options}}));
        browser.session = format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let request = format!("POST {}{path}", self.session);
        let reply = self.driver.ask(&request, &["Host: localhost"], &body.to_string());
        assert_eq!(reply.status, 200, "{}", reply.body);
        serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take()
    }

    pub fn visit(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until an element shows `wanted`, and returns all that it shows.
    #[track_caller]
    pub fn sees(&self, selector: &str, wanted: &str) -> String {
        let text = format!("document.querySelector({selector:?})?.innerText ?? ''");
        until(wanted, || self.eval(&text).as_str().unwrap().to_owned())
    }

    /// Waits until an expression is true.
    #[track_caller]
    pub fn holds(&self, expression: &str) {
        until("is true", || format!("{expression} is {}", self.eval(expression)));
    }

    /// Waits for an element, and clicks it as a user would.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.holds(&format!("!!document.querySelector({selector:?})?.checkVisibility()"));
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{element}/click"), json!({}));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.click(selector);
        self.eval(&format!("document.querySelector({selector:?}).select()"));
        self.devtools("Input.insertText", json!({"text": text}));
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn become_a_phone(&self) {
        let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true});
        self.devtools("Emulation.setDeviceMetricsOverride", phone);
    }

    /// No hostile text has run or loaded anything, no script has failed, and the policy has had
    /// nothing to block.
    #[track_caller]
    pub fn is_unharmed(&self) {
        assert_eq!(self.eval("[window.owned, document.images.length]"), json!([null, 0]));
        let mut log = self.post("/se/log", json!({"type": "browser"}));
        // A refusal by the server is logged too.
        log.as_array_mut().unwrap().retain(|entry| entry["source"] != "network");
        assert_eq!(log, json!([]));
    }

    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.post("/actions", json!({"actions": [{"type": "key", "id": "k", "actions": actions}]}));
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.driver.ask(&format!("DELETE {}", self.session), &["Host: localhost"], "");
    }
}
