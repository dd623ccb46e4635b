//! Asking a GitHub repository about its issues.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::forge::{Client, items, silent};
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
}

/// What comes with each page about the repository itself.
pub struct About {
    /// Tells it from every other repository, also from an earlier one of its name.
    pub identity: Option<String>,
    /// Its host and `OWNER/NAME`, unless it is known to be public.
    pub private_address: Option<(String, String)>,
    /// The server's time, if it said.
    pub time: Option<Time>,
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
    pub about: About,
    pub nodes: Vec<Node>,
    pub total: usize,
    /// The cursor of the next page.
    pub next: Option<Value>,
}

/// The repository's part of an answer, and the errors that came with it.
struct Answer {
    data: Value,
    errors: Vec<Value>,
    time: Option<Time>,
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

    /// Forgets the refusals that name no place, if a hidden blocker in the list accounts for them.
    fn excuse_hidden_blockers(&mut self) {
        let hides_one = |issue: &Value| items(&issue["blockedBy"]["nodes"]).contains(&Value::Null);
        if items(&self.data["issues"]["nodes"]).iter().any(hides_one) {
            self.errors.retain(|error| error["type"] != "FORBIDDEN" || error["path"].is_array());
        }
    }

    /// Fails if an error is not within one of the parts, `depth` steps down, that can fail alone.
    fn check(&self, depth: usize) -> Result<()> {
        let general = self.errors.iter().find(|error| path_of(error).len() < depth);
        general.map_or(Ok(()), |error| Err(silent(message(error))))
    }
}

/// Where in the repository's part of the answer an error is.
fn path_of(error: &Value) -> &[Value] {
    error["path"].as_array().and_then(|path| path.get(1..)).unwrap_or_default()
}

fn message(error: &Value) -> String {
    error["message"].as_str().unwrap_or("an error without a message").to_owned()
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
    /// `text` is `[HOST/]OWNER/REPO`.
    pub fn named(text: &str) -> Result<Self> {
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
        Ok(Self { client, lacks_newer_fields: Cell::new(false) })
    }

    /// `[HOST/]OWNER/REPO`, however the user spelled it.
    pub fn name(&self) -> String {
        let host = self.client.host.as_deref().unwrap_or_default();
        format!("{host}/{}", self.client.path).to_lowercase()
    }

    fn about(&self, answer: &Answer) -> About {
        let Answer { data, time, .. } = answer;
        // Without a host `gh` chooses one, and only the answer says which.
        let host = data["url"].as_str().and_then(|url| url.split('/').nth(2));
        let host = host.or(self.client.host.as_deref()).unwrap_or("github.com");
        let is_public = data["isPrivate"] == false;
        About {
            identity: data["id"].as_str().map(|id| format!("{host} {id}")),
            private_address: (!is_public).then(|| (host.to_owned(), self.client.path.clone())),
            time: *time,
        }
    }

    fn ask(&self, selection: &str) -> Result<Answer> {
        let mut reply = self.client.graphql(&self.client.repository_query(selection)?)?;
        let time = reply.time();
        let errors = items(&reply.json["errors"]).to_vec();
        match reply.json.pointer_mut("/data/repository") {
            Some(data @ Value::Object(_)) => Ok(Answer { data: data.take(), errors, time }),
            _ if errors.first().is_some_and(|error| error["type"] == "NOT_FOUND") => {
                Err(Error::new(Code::Remote, message(&errors[0]))
                    .hint("check the name, and with `gh auth status` who is logged in"))
            }
            _ if !errors.is_empty() => Ok(Answer { data: Value::Null, errors, time }),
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
        let mut answer = self.ask_for_issues(|fields| {
            format!(
                "id url isPrivate \
                 issues(first:{PAGE_SIZE},after:{after},orderBy:{{field:UPDATED_AT,direction:ASC}}\
                 {filter}){{totalCount {PAGE_INFO} nodes{{{fields}}}}}"
            )
        })?;
        answer.excuse_hidden_blockers();
        // An issue is at `issues`, `nodes`, and its index.
        answer.check(3)?;
        let list = &answer.data["issues"];
        let (nodes, next) =
            page_of(list).ok_or_else(|| silent("the answer has no list of issues"))?;
        let node =
            |(n, fields)| answer.node(fields, &["issues".into(), "nodes".into(), Value::from(n)]);
        let total = list["totalCount"].as_u64().unwrap_or_default() as usize;
        let nodes = nodes.iter().enumerate().map(node).collect();
        Ok(Page { about: self.about(&answer), nodes, total, next })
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
                answer.data.get(&alias).ok_or_else(|| silent("the answer is not whole"))?;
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
            let comments =
                comments.as_array().ok_or_else(|| silent("the answer has no list of comments"))?;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_without_a_place_fails_the_page_unless_a_hidden_blocker_explains_it() {
        for (blocker, kind, is_whole) in [
            (Value::Null, "FORBIDDEN", true),
            (Value::Null, "INTERNAL", false),
            (json!({"number": 2}), "FORBIDDEN", false),
        ] {
            let data = json!({"issues": {"nodes": [{"blockedBy": {"nodes": [blocker]}}]}});
            let mut answer = Answer { data, errors: vec![json!({"type": kind})], time: None };
            answer.excuse_hidden_blockers();
            assert_eq!(answer.check(3).is_ok(), is_whole, "{blocker} {kind}");
        }
    }
}
