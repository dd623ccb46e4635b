//! GitLab, through `glab api`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::client::{Client, Lookup, PullRequest, sha_at, time_at};
use crate::error::Result;
use crate::model::{Pull, PullStatus, Sha};

fn path(client: &Client, tail: &str) -> String {
    format!("projects/{}/merge_requests{tail}", utf8_percent_encode(&client.path, NON_ALPHANUMERIC))
}

fn list(client: &Client, tail: &str) -> Result<Vec<Value>> {
    let mut reply = client.api(&[path(client, tail)], Value::is_array)?;
    Ok(reply.as_array_mut().map(std::mem::take).unwrap_or_default())
}

fn merge_request(item: &Value) -> Option<PullRequest> {
    let status = match item["state"].as_str()? {
        "merged" => PullStatus::Merged,
        "closed" => PullStatus::Closed,
        _ => PullStatus::Open,
    };
    // A fast-forward merge has no merge commit: its squash, or else its head, is on the trunk.
    let landed = ["merge_commit_sha", "squash_commit_sha", "sha"]
        .iter()
        .find_map(|field| sha_at(&item[field]));
    Some(PullRequest {
        pull: Pull { number: item["iid"].as_u64()?, status, opened: time_at(&item["created_at"]) },
        base: item["target_branch"].as_str()?.to_owned(),
        head: sha_at(&item["sha"])?,
        merge_commit: landed.filter(|_| status == PullStatus::Merged),
    })
}

/// Numbers go in one request. The API filters by only one source branch at a time.
pub fn find(client: &Client, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
    let requests =
        |query: &str| Ok(list(client, query)?.iter().filter_map(merge_request).collect());
    let numbers = lookups.iter().filter_map(|lookup| match lookup {
        Lookup::Number(number) => Some(format!("&iids[]={number}")),
        Lookup::Branch(_) => None,
    });
    let numbers: String = numbers.collect();
    let numbered: Vec<_> =
        if numbers.is_empty() { Vec::new() } else { requests(&format!("?per_page=100{numbers}"))? };
    let answer = |lookup: &Lookup| match lookup {
        Lookup::Number(number) => {
            Ok(numbered.iter().filter(|request| request.pull.number == *number).cloned().collect())
        }
        Lookup::Branch(branch) => requests(&format!(
            "?per_page=5&source_branch={}",
            utf8_percent_encode(branch, NON_ALPHANUMERIC)
        )),
    };
    lookups.iter().map(answer).collect()
}

pub fn commits(client: &Client, number: u64) -> Result<Vec<Sha>> {
    Ok(list(client, &format!("/{number}/commits?per_page=100"))?
        .iter()
        .filter_map(|commit| sha_at(&commit["id"]))
        .collect())
}

pub fn merge(client: &Client, number: u64, head: &Sha, squash: bool) -> Result<()> {
    let path = path(client, &format!("/{number}/merge"));
    let args =
        [&path, "-X", "PUT", "-f", &format!("sha={head}"), "-F", &format!("squash={squash}")];
    client.api(&args.map(String::from), |reply| reply["state"] == "merged").map(drop)
}
