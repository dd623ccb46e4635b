//! GitHub, through `gh api graphql`.

use serde_json::{Value, json};

use super::client::{Client, Lookup, PullRequest, sha_at, silent, time_at};
use crate::error::Result;
use crate::model::{Pull, Sha};

const FIELDS: &str = "number state createdAt baseRefName headRefOid mergeCommit{oid}";

/// Asks for `selection` of the repository. JSON's string syntax is GraphQL's too.
fn repository(client: &Client, selection: &str) -> Result<Value> {
    let (owner, name) = client
        .path
        .split_once('/')
        .ok_or_else(|| silent(format!("{} is not OWNER/NAME", client.path)))?;
    let query =
        format!("query={{repository(owner:{},name:{}){{{selection}}}}}", json!(owner), json!(name));
    // One missing pull request fails the call and leaves the others usable. A rate limit does not.
    let is_usable = |reply: &Value| {
        let errors = reply["errors"].as_array().into_iter().flatten();
        reply["data"]["repository"].is_object()
            && errors.into_iter().all(|error| error["type"] == "NOT_FOUND")
    };
    Ok(client.api(&["graphql".into(), "-f".into(), query], is_usable)?["data"]["repository"].take())
}

fn pull_request(node: &Value) -> Option<PullRequest> {
    Some(PullRequest {
        pull: Pull {
            number: node["number"].as_u64()?,
            status: node["state"].as_str()?.parse().ok()?,
            opened: time_at(&node["createdAt"]),
        },
        base: node["baseRefName"].as_str()?.to_owned(),
        head: sha_at(&node["headRefOid"])?,
        merge_commit: sha_at(&node["mergeCommit"]["oid"]),
    })
}

pub fn find(client: &Client, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
    let select = |(n, lookup): (usize, &Lookup)| match lookup {
        Lookup::Number(number) => format!("p{n}:pullRequest(number:{number}){{{FIELDS}}} "),
        Lookup::Branch(branch) => {
            format!("p{n}:pullRequests(headRefName:{},last:5){{nodes{{{FIELDS}}}}} ", json!(branch))
        }
    };
    let reply = repository(client, &lookups.iter().enumerate().map(select).collect::<String>())?;
    let answer = |n| {
        let answer = &reply[format!("p{n}")];
        let nodes = answer["nodes"].as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
        nodes.iter().rev().filter_map(pull_request).collect()
    };
    Ok((0..lookups.len()).map(answer).collect())
}

pub fn commits(client: &Client, number: u64) -> Result<Vec<Sha>> {
    let reply = repository(
        client,
        &format!("p0:pullRequest(number:{number}){{commits(last:100){{nodes{{commit{{oid}}}}}}}}"),
    )?;
    let nodes = reply["p0"]["commits"]["nodes"].as_array().into_iter().flatten();
    Ok(nodes.filter_map(|node| sha_at(&node["commit"]["oid"])).collect())
}

pub fn merge(client: &Client, number: u64, head: &Sha, squash: bool) -> Result<()> {
    let path = format!("repos/{}/pulls/{number}/merge", client.path);
    let method = format!("merge_method={}", if squash { "squash" } else { "merge" });
    let args = [&path, "-X", "PUT", "-f", &format!("sha={head}"), "-f", &method].map(String::from);
    client.api(&args, |reply| reply["merged"] == true).map(drop)
}
