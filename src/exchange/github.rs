//! A GitHub repository's issues, page by page through `gh`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::fields::Fields;
use super::{ImportFormat, Input, forge};
use crate::error::{Code, Error, Result};
use crate::git;

const TIMEOUT: Duration = Duration::from_secs(120);
const PAGE_INFO: &str = "pageInfo{hasNextPage endCursor}";
const COMMENT: &str = "nodes{author{login} createdAt body}";
const FIELDS: &str = "number title body state url createdAt updatedAt closedAt author{login} \
                      milestone{title} labels(first:100){nodes{name}} \
                      assignees(first:20){nodes{login}}";
/// Fields that older GitHub Enterprise servers lack.
const NEWER_FIELDS: &str = "stateReason parent{number url} blockedBy(first:50){nodes{number url}}";

struct Repository<'a> {
    host: Option<&'a str>,
    owner: &'a str,
    name: &'a str,
}

enum QueryError {
    /// The server lacks a field that the query asks for.
    UnknownField(Error),
    Other(Error),
}

impl From<QueryError> for Error {
    fn from((QueryError::UnknownField(error) | QueryError::Other(error)): QueryError) -> Self {
        error
    }
}

impl<'a> Repository<'a> {
    /// Reads `[HOST/]OWNER/REPO`.
    fn parse(text: &'a str) -> Result<Self> {
        let path = text.trim().trim_start_matches("https://").trim_end_matches('/');
        match path.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => Ok(Self { host: None, owner, name }),
            [host, owner, name] => Ok(Self { host: Some(host), owner, name }),
            _ => Err(Error::new(Code::InvalidInput, format!("{text:?} is not OWNER/REPO"))
                .hint("write it as `--github OWNER/REPO` or `--github HOST/OWNER/REPO`")),
        }
    }

    /// Asks GraphQL for `selection` of the repository.
    fn query(&self, selection: &str) -> Result<Value, QueryError> {
        // GraphQL quotes strings as JSON does.
        let [owner, name] = [self.owner, self.name].map(Value::from);
        let query = format!("query={{repository(owner:{owner},name:{name}){{{selection}}}}}");
        let mut command = Command::new("gh");
        git::clear_repository_env(&mut command).stdin(Stdio::null());
        command
            .args(["api", "graphql", "-f", &query])
            .envs(self.host.map(|host| ("GH_HOST", host)));
        command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let failed = |why: &str| {
            let message = format!("cannot list the issues of {}/{}: {why}", self.owner, self.name);
            Error::new(Code::Remote, message)
                .hint("nothing was written; `gh auth status` checks the login")
        };
        let reply = git::capture_output(&mut command, Some(Instant::now() + TIMEOUT))
            .map_err(|error| error.hint("install gh, GitHub's client, and run `gh auth login`"))
            .and_then(|reply| reply.ok_or_else(|| failed("gh did not answer in time")))
            .map_err(QueryError::Other)?;
        let mut answer: Value = serde_json::from_str(&reply.stdout).unwrap_or_default();
        if reply.success
            && let Some(repository @ Value::Object(_)) = answer.pointer_mut("/data/repository")
        {
            return Ok(repository.take());
        }
        let why = reply.stderr.trim().lines().next().unwrap_or("gh printed nothing usable");
        // This is the server's wording, which gh passes on.
        if why.contains("doesn't exist on type") {
            return Err(QueryError::UnknownField(failed(why)));
        }
        Err(QueryError::Other(failed(why)))
    }

    /// An issue's comments: the first page, which came with it, and any others.
    fn all_comments(&self, issue: &Value) -> Result<Vec<Value>> {
        let mut page = issue["comments"].clone();
        let mut comments = Vec::new();
        while let Some(after) = take_page(&mut page, &mut comments) {
            let number = issue["number"].as_u64().unwrap_or_default();
            let selection = format!(
                "issue(number:{number}){{comments(first:100,after:{after})\
                 {{{PAGE_INFO} {COMMENT}}}}}"
            );
            page = self.query(&selection)?["issue"]["comments"].clone();
        }
        Ok(comments)
    }
}

/// Moves a page's nodes to `nodes`, and returns the cursor of the next page if there is one.
fn take_page(page: &mut Value, nodes: &mut Vec<Value>) -> Option<Value> {
    nodes.extend(page.get_mut("nodes")?.as_array_mut()?.drain(..).filter(Value::is_object));
    (page["pageInfo"]["hasNextPage"] == true).then(|| page["pageInfo"]["endCursor"].clone())
}

/// Reads every issue of `[HOST/]OWNER/REPO`.
pub fn read(repository: &str, progress: &dyn Fn(usize, usize)) -> Result<Input> {
    let repository = Repository::parse(repository)?;
    let mut input = Input::new(ImportFormat::GitHub);
    let mut cursor = Some(Value::Null);
    let mut newer = NEWER_FIELDS;
    let mut done = 0;
    while let Some(after) = &cursor {
        let issue = format!("{FIELDS} {newer} comments(first:100){{{PAGE_INFO} {COMMENT}}}");
        let selection = format!(
            "isPrivate url issues(first:50,after:{after}){{totalCount {PAGE_INFO} nodes{{{issue}}}}}"
        );
        let mut answer = match repository.query(&selection) {
            Err(QueryError::UnknownField(_)) if !newer.is_empty() => {
                newer = "";
                continue;
            }
            answer => answer?,
        };
        if answer["isPrivate"] == true {
            // Without a host `gh` chooses one, and only the answer says which.
            let answered = answer["url"].as_str().and_then(|url| url.split('/').nth(2));
            let host = answered.or(repository.host).unwrap_or("github.com");
            let path = format!("{}/{}", repository.owner, repository.name);
            input.private_repository = Some((host.to_owned(), path));
        }
        let mut page = answer["issues"].take();
        let mut issues = Vec::new();
        cursor = take_page(&mut page, &mut issues);
        for mut issue in issues {
            issue["comments"] = repository.all_comments(&issue)?.into();
            let place = format!("issue {}", issue["number"]);
            input.add(place, Fields::of(issue).and_then(forge::github));
            done += 1;
            progress(done, done.max(page["totalCount"].as_u64().unwrap_or_default() as usize));
        }
    }
    Ok(input)
}
