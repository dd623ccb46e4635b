//! Chromium, driven through WebDriver.

use serde_json::{Value, json};

use super::http::Service;
use super::until;
use crate::support::Repo;

pub struct Chromium {
    driver: Service,
    session: String,
}

impl Chromium {
    pub fn start(repo: &Repo) -> Self {
        let mut command = repo.command("chromedriver");
        let driver = Service::start(command.arg("--port=0"), "successfully on port ");
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1400,900",
        ];
        // Chromium will not start as root with its sandbox.
        #[cfg(unix)]
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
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
