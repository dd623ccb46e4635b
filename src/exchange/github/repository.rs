//! Asking a GitHub repository about its issues.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::forge::Client;
use crate::model::Time;

/// How many issues one query asks for.
pub const PAGE_SIZE: usize = 50;
const COMMENTS_PER_PAGE: usize = 100;

const PAGE_INFO: &str = "pageInfo{hasNextPage endCursor}";
const COMMENT: &str = "nodes{author{login} createdAt body}";
const FIELDS: &str = "number title body state url createdAt updatedAt closedAt author{login} \
                      milestone{title} labels(first:100){nodes{name}} \
                      assignees(first:20){nodes{login}}";
/// Fields that older GitHub Enterprise servers lack.
const NEWER_FIELDS: &str = "stateReason parent{number url} blockedBy(first:50){nodes{number url}}";

pub struct Repository {
    client: Client,
    lacks_newer_fields: Cell<bool>,
    /// Tells it from every other repository, also from an earlier one of its name.
    pub identity: String,
    /// Its host and `OWNER/NAME`, if it is private.
    pub private_address: Option<(String, String)>,
    /// The server's time at the first answer, if it said.
    pub opened_at: Option<Time>,
}

/// An issue as a query returned it. GraphQL can fail for one part of a query and answer the rest.
pub struct Node {
    /// Null where nothing of it came.
    pub fields: Value,
    /// Why some of it is missing.
    pub problem: Option<String>,
}

/// A part of the list of issues.
pub struct Page {
    pub nodes: Vec<Node>,
    pub total: usize,
    /// The cursor of the next page.
    pub next: Option<Value>,
}

/// The repository's part of an answer, and the errors that came with it.
struct Answer {
    data: Value,
    errors: Vec<Value>,
}

impl Answer {
    /// The errors in the part of `data` that `path` leads to.
    fn errors_at(&self, path: &[Value]) -> impl Iterator<Item = &Value> {
        self.errors.iter().filter(move |error| path_of(error).starts_with(path))
    }

    fn node(&self, fields: &Value, path: &[Value]) -> Node {
        let mut node = Node { fields: fields.clone(), problem: None };
        for error in self.errors_at(path) {
            // A link can lead into a repository that this user may not see, and that will not pass.
            let is_hidden = error["type"] == "FORBIDDEN" || error["type"] == "NOT_FOUND";
            let field = path_of(error).get(path.len()).and_then(Value::as_str);
            let link = field.filter(|field| is_hidden && ["parent", "blockedBy"].contains(field));
            match (link, node.fields.as_object_mut()) {
                // Without the field, the card keeps the links that it has.
                (Some(link), Some(fields)) => {
                    fields.retain(|name, value| name != link || !value.is_null());
                }
                _ => node.problem = Some(message(error)),
            }
        }
        node
    }

    /// Fails if an error is not within one of the parts, `depth` steps down, that can fail alone.
    fn check(&self, depth: usize) -> Result<()> {
        let general = self.errors.iter().find(|error| path_of(error).len() < depth);
        general.map_or(Ok(()), |error| Err(cannot_tell(message(error))))
    }
}

/// Where in the repository's part of the answer an error is.
fn path_of(error: &Value) -> &[Value] {
    error["path"].as_array().and_then(|path| path.get(1..)).unwrap_or_default()
}

fn message(error: &Value) -> String {
    error["message"].as_str().unwrap_or("an error without a message").to_owned()
}

fn cannot_tell(cause: impl Into<String>) -> Error {
    Error::new(Code::CannotTell, cause)
}

/// A connection's nodes, and the cursor of its next page if it has one.
fn page_of(connection: &Value) -> Option<(&[Value], Option<Value>)> {
    let info = &connection["pageInfo"];
    let next = match info["hasNextPage"].as_bool()? {
        true => Some(info["endCursor"].as_str()?.into()),
        false => None,
    };
    Some((connection["nodes"].as_array()?, next))
}

impl Repository {
    /// Finds `[HOST/]OWNER/REPO`.
    pub fn open(text: &str) -> Result<Self> {
        let path = text.trim().trim_start_matches("https://").trim_end_matches('/');
        let is_name = |name: &str| {
            let is_allowed =
                |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
            !name.trim_matches('.').is_empty() && name.chars().all(is_allowed)
        };
        let parts = match path.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => Some((None, owner, name)),
            [host, owner, name] => Some((Some(host), owner, name)),
            _ => None,
        };
        let Some((host, owner, name)) =
            parts.filter(|(_, owner, name)| is_name(owner) && is_name(name))
        else {
            return Err(Error::new(Code::InvalidInput, format!("{text:?} is not OWNER/REPO"))
                .hint("write it as `--github OWNER/REPO` or `--github HOST/OWNER/REPO`"));
        };
        let path = format!("{owner}/{name}");
        let client = Client::github(host, &path).patient();
        let reply = client.graphql(&client.repository_query("id url isPrivate")?)?;
        if reply.json["errors"][0]["type"] == "NOT_FOUND" {
            return Err(Error::new(Code::Remote, message(&reply.json["errors"][0]))
                .hint("check the name, and with `gh auth status` who is logged in"));
        }
        let found = &reply.json["data"]["repository"];
        let (Some(id), Some(url), Some(is_private)) =
            (found["id"].as_str(), found["url"].as_str(), found["isPrivate"].as_bool())
        else {
            return Err(client.no_answer(&reply));
        };
        // Without a host `gh` chooses one, and only the answer says which.
        let host = url.split('/').nth(2).or(host).unwrap_or("github.com");
        let date = reply.header("date").and_then(|date| jiff::fmt::rfc2822::parse(date).ok());
        Ok(Self {
            identity: format!("{host} {id}"),
            private_address: is_private.then(|| (host.to_owned(), path)),
            opened_at: date.map(|date| date.timestamp().into()),
            lacks_newer_fields: Cell::new(false),
            client,
        })
    }

    fn ask(&self, selection: &str) -> Result<Answer> {
        let mut reply = self.client.graphql(&self.client.repository_query(selection)?)?;
        let errors = reply.json["errors"].as_array().cloned().unwrap_or_default();
        match reply.json.pointer_mut("/data/repository") {
            Some(data @ Value::Object(_)) => Ok(Answer { data: data.take(), errors }),
            _ if !errors.is_empty() => Ok(Answer { data: Value::Null, errors }),
            _ => Err(self.client.no_answer(&reply)),
        }
    }

    /// Asks for what `selection` makes of an issue's fields, leaving out those that the server lacks.
    fn ask_for_issues(&self, selection: impl Fn(&str) -> String) -> Result<Answer> {
        let common =
            format!("{FIELDS} comments(first:{COMMENTS_PER_PAGE}){{{PAGE_INFO} {COMMENT}}}");
        if !self.lacks_newer_fields.get() {
            let answer = self.ask(&selection(&format!("{common} {NEWER_FIELDS}")))?;
            if !answer.errors.iter().any(|error| message(error).contains("doesn't exist on type")) {
                return Ok(answer);
            }
            self.lacks_newer_fields.set(true);
        }
        self.ask(&selection(&common))
    }

    /// The page at the cursor `after` of the issues that changed at or after `since`, oldest change first.
    pub fn changed_issues(&self, since: Option<Time>, after: &Value) -> Result<Page> {
        let filter =
            since.map_or(String::new(), |since| format!(",filterBy:{{since:\"{since}\"}}"));
        let answer = self.ask_for_issues(|fields| {
            format!(
                "issues(first:{PAGE_SIZE},after:{after},orderBy:{{field:UPDATED_AT,direction:ASC}}\
                 {filter}){{totalCount {PAGE_INFO} nodes{{{fields}}}}}"
            )
        })?;
        // An issue is at `issues`, `nodes`, and its index.
        answer.check(3)?;
        let list = &answer.data["issues"];
        let (nodes, next) =
            page_of(list).ok_or_else(|| cannot_tell("the answer has no list of issues"))?;
        let node =
            |(n, fields)| answer.node(fields, &["issues".into(), "nodes".into(), Value::from(n)]);
        let total = list["totalCount"].as_u64().unwrap_or_default() as usize;
        Ok(Page { nodes: nodes.iter().enumerate().map(node).collect(), total, next })
    }

    /// The issues with these numbers. One that has been deleted is null, and has no problem.
    pub fn issues(&self, numbers: &[u64]) -> Result<Vec<Node>> {
        let mut answer = self.ask_for_issues(|fields| {
            numbers.iter().map(|n| format!("i{n}:issue(number:{n}){{{fields}}} ")).collect()
        })?;
        answer.check(1)?;
        answer.errors.retain(|error| error["type"] != "NOT_FOUND" || path_of(error).len() > 1);
        let node = |number| {
            let alias = format!("i{number}");
            let fields =
                answer.data.get(&alias).ok_or_else(|| cannot_tell("the answer is not whole"))?;
            Ok(answer.node(fields, &[alias.into()]))
        };
        numbers.iter().map(node).collect()
    }

    /// Replaces the first page of a node's comments with a list of them all, or notes the problem.
    pub fn complete_comments(&self, node: &mut Node) -> Result<()> {
        let number = node.fields["number"].as_u64().unwrap_or_default();
        let mut page = node.fields["comments"].clone();
        let mut comments = Vec::new();
        while node.problem.is_none() {
            let Some((nodes, next)) = page_of(&page) else {
                node.problem = Some("its comments are missing".into());
                break;
            };
            comments.extend(nodes.iter().filter(|comment| comment.is_object()).cloned());
            let Some(after) = next else {
                node.fields["comments"] = comments.into();
                break;
            };
            let answer = self.ask(&format!(
                "issue(number:{number}){{comments(first:{COMMENTS_PER_PAGE},after:{after})\
                 {{{PAGE_INFO} {COMMENT}}}}}"
            ))?;
            node.problem = answer.errors.first().map(message);
            page = answer.data["issue"]["comments"].clone();
        }
        Ok(())
    }

    /// The issues with a comment that was made or edited at or after `since`.
    pub fn commented_issues(&self, since: Time) -> Result<BTreeSet<u64>> {
        let mut numbers = BTreeSet::new();
        // With the newest first, a comment that arrives meanwhile makes one repeat, and hides none.
        for page in 1.. {
            let comments = self.client.get(&format!(
                "repos/{}/issues/comments?sort=updated&direction=desc&since={since}\
                 &per_page={COMMENTS_PER_PAGE}&page={page}",
                self.client.path
            ))?;
            let comments = comments
                .as_array()
                .ok_or_else(|| cannot_tell("the answer has no list of comments"))?;
            numbers.extend(comments.iter().filter_map(issue_of));
            if comments.len() < COMMENTS_PER_PAGE {
                break;
            }
        }
        Ok(numbers)
    }
}

/// The number of the issue that a comment is on, unless it is on a pull request.
fn issue_of(comment: &Value) -> Option<u64> {
    let (page, _anchor) = comment["html_url"].as_str()?.split_once('#')?;
    let (list, number) = page.rsplit_once('/')?;
    number.parse().ok().filter(|_| list.ends_with("/issues"))
}
