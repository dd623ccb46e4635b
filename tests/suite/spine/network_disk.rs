//! A clone that one machine has on its own disk, and others reach over a network.
//!
//! A FUSE mount stands in for the network. As there, the two paths to a file share no memory.

use std::path::PathBuf;
use std::process::Command;

use rstest::rstest;

use super::steps::notes;
use crate::support::{Repo, repo};

/// Unmounts a folder when it is dropped.
struct Mount(PathBuf);

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("fusermount").arg("-uz").arg(&self.0).status();
    }
}

#[rstest]
#[ignore = "needs bindfs"]
fn both_sides_write_at_once_and_only_the_local_one_has_a_write_ahead_log(repo: Repo) {
    let id = repo.id("add One");
    let far = repo.world.at("far");
    std::fs::create_dir(&far.path).unwrap();
    repo.world.at("").run("bindfs -o attr_timeout=0,entry_timeout=0 repo far").ok();
    let _mount = Mount(far.path.clone());

    std::thread::scope(|scope| {
        for side in [&repo, &far, &far] {
            scope.spawn(|| {
                for number in 0..10 {
                    side.board(&format!("note {id} 'Note {number}'")).ok();
                    side.board("list").ok();
                }
            });
        }
    });
    assert_eq!([notes(&repo, &id).len(), notes(&far, &id).len()], [30, 30]);

    let files = repo.path.join(".git/board/main").read_dir().unwrap().flatten();
    let paths: Vec<_> = files.map(|file| file.path().display().to_string()).collect();
    let indexes: Vec<_> = paths.iter().filter(|path| path.ends_with(".sqlite")).collect();
    assert_eq!(indexes.len(), 2, "{paths:?}");
    for index in indexes {
        // This byte of SQLite's header is 1 for a plain journal, and 2 for a write-ahead log.
        let expected = if index.ends_with(".network.sqlite") { 1 } else { 2 };
        assert_eq!(std::fs::read(index).unwrap()[18], expected, "{index}");
    }
}
