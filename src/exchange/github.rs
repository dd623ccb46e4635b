//! A GitHub repository's issues, page by page through `gh`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::fields::Fields;
use super::{Format, Input, forge};
use crate::error::{Code, Error, Result};
use crate::git;

const TIMEOUT: Duration = Duration::from_secs(120);
const PAGE: &str = "pageInfo{hasNextPage endCursor}";
const COMMENT: &str = "nodes{author{login} createdAt body}";
const FIELDS: &str = "number title body state url createdAt updatedAt closedAt author{login} \
                      milestone{title} labels(first:100){nodes{name}} assignees(first:20){nodes{login}}";
/// What older servers do not know.
const NEWER: &str = "stateReason parent{number url} blockedBy(first:50){nodes{number url}}";

struct Project<'a> {
    host: Option<&'a str>,
    owner: &'a str,
    name: &'a str,
}

impl Project<'_> {
    /// Asks for `selection` of the repository. JSON's string syntax is GraphQL's too.
    fn ask(&self, selection: &str) -> Result<Value> {
        let (owner, name) = (json!(self.owner), json!(self.name));
        let query = format!("query={{repository(owner:{owner},name:{name}){{{selection}}}}}");
        let mut command = Command::new("gh");
        git::clear_repository_env(&mut command).stdin(Stdio::null());
        command
            .args(["api", "graphql", "-f", &query])
            .envs(self.host.map(|host| ("GH_HOST", host)));
        command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let failed = |why: &str| {
            Error::new(
                Code::Remote,
                format!("cannot list the issues of {}/{}: {why}", self.owner, self.name),
            )
            .hint("nothing was written; `gh auth status` checks the login")
        };
        let reply = git::capture_output(&mut command, Some(Instant::now() + TIMEOUT))
            .map_err(|error| error.hint("install gh, GitHub's client, and run `gh auth login`"))?
            .ok_or_else(|| failed("gh did not answer in time"))?;
        let mut answer: Value = serde_json::from_str(&reply.stdout).unwrap_or_default();
        match answer
            .pointer_mut("/data/repository")
            .filter(|found| reply.success && found.is_object())
        {
            Some(repository) => Ok(repository.take()),
            None => Err(failed(
                reply.stderr.trim().lines().next().unwrap_or("gh printed nothing usable"),
            )),
        }
    }

    /// The comments of an issue, past the first page that came with it.
    fn all_comments(&self, issue: &Value) -> Result<Vec<Value>> {
        let (mut page, mut comments) = (issue["comments"].clone(), Vec::new());
        while let Some(after) = drain(&mut page, &mut comments) {
            let number = issue["number"].as_u64().unwrap_or_default();
            let selection = format!(
                "issue(number:{number}){{comments(first:100,after:{after}){{{PAGE} {COMMENT}}}}}"
            );
            page = self.ask(&selection)?["issue"]["comments"].clone();
        }
        Ok(comments)
    }
}

/// Moves a page's nodes to `nodes`, and returns the cursor of the next page if there is one.
fn drain(page: &mut Value, nodes: &mut Vec<Value>) -> Option<Value> {
    nodes.extend(page.get_mut("nodes")?.as_array_mut()?.drain(..).filter(Value::is_object));
    (page["pageInfo"]["hasNextPage"] == true).then(|| page["pageInfo"]["endCursor"].clone())
}

/// Reads every issue of `[HOST/]OWNER/REPO`.
pub fn read(repository: &str, progress: &dyn Fn(usize, usize)) -> Result<Input> {
    let path = repository.trim().trim_start_matches("https://").trim_end_matches('/');
    let project = match path.split('/').collect::<Vec<_>>()[..] {
        [owner, name] => Project { host: None, owner, name },
        [host, owner, name] => Project { host: Some(host), owner, name },
        _ => {
            return Err(Error::new(
                Code::InvalidInput,
                format!("{repository:?} is not OWNER/REPO"),
            )
            .hint("write it as `--github OWNER/REPO` or `--github HOST/OWNER/REPO`"));
        }
    };
    let (mut input, mut cursor, mut newer, mut done) =
        (Input::new(Format::GitHub), Some(Value::Null), NEWER, 0);
    while let Some(after) = &cursor {
        let issue = format!("{FIELDS} {newer} comments(first:100){{{PAGE} {COMMENT}}}");
        let selection =
            format!("issues(first:50,after:{after}){{totalCount {PAGE} nodes{{{issue}}}}}");
        let mut page = match project.ask(&selection) {
            Err(error) if !newer.is_empty() && error.message.contains("doesn't exist on type") => {
                newer = "";
                continue;
            }
            answer => answer?["issues"].take(),
        };
        let mut issues = Vec::new();
        cursor = drain(&mut page, &mut issues);
        for mut issue in issues {
            issue["comments"] = project.all_comments(&issue)?.into();
            input.add(
                format!("issue {}", issue["number"]),
                Fields::of(issue).and_then(forge::github),
            );
            done += 1;
            progress(done, done.max(page["totalCount"].as_u64().unwrap_or_default() as usize));
        }
    }
    Ok(input)
}
