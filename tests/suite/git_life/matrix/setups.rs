//! The set-ups. Each makes a server, the user's repository and a second clone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::project::{GATE, Setup, Style, publish, seed, server, url, write_policy};
use crate::support::{BINARY, World};

pub fn plain(world: &World) -> Setup {
    Setup::cloned(&server(world), "")
}

/// The board and the branches are on a fork, and `main` pulls from upstream.
pub fn fork(world: &World) -> Setup {
    let upstream = server(world);
    let setup = Setup::cloned(&upstream.clone_as("fork.git", "--bare"), "");
    for clone in [&setup.user, &setup.other] {
        clone.git(&format!("remote add -f upstream {}", url(&upstream)));
        clone.git("branch -q --set-upstream-to upstream/main");
    }
    Setup { trunk_remote: "upstream", ..setup }
}

/// Pushes reach the same server by another URL.
pub fn push_url(world: &World) -> Setup {
    let setup = plain(world);
    setup.user.git(&format!("remote set-url --push origin {}/server.git", world.root().display()));
    setup
}

/// Pushes go to a fork, which nobody else follows.
pub fn push_url_of_a_fork(world: &World) -> Setup {
    let upstream = server(world);
    let fork = url(&upstream.clone_as("fork.git", "--bare"));
    let setup = Setup::cloned(&upstream, "");
    setup.user.git(&format!("remote set-url --push origin {fork}"));
    Setup { fetch_from: fork, ..setup }
}

/// The repository is another user's, as in a dev container.
pub fn safe_directory(world: &World) -> Setup {
    let setup = plain(world);
    setup.user.git(&format!("config --global safe.directory {}", setup.user.path.display()));
    setup.user.run("chown -R 65534:65534 .").ok();
    setup
}

pub fn explicit_bare_repository(world: &World) -> Setup {
    let setup = bare(world);
    setup.user.git("config --global safe.bareRepository explicit");
    // Git then uses a bare repository only if it is named, or is the `.git` of a folder.
    let project = world.at("project").actor("ana");
    project.write(".keep", "");
    fs::rename(&setup.user.path, project.path.join(".git")).unwrap();
    Setup { user: project, ..setup }
}

pub fn conditional_include(world: &World) -> Setup {
    with_work_identity(plain(world), "gitdir:**/ana/")
}

pub fn include_by_worktree(world: &World) -> Setup {
    with_work_identity(with_newest_git(plain(world)), "worktree:**/ana")
}

/// The user has another address, and signs commits, only where `condition` holds.
fn with_work_identity(setup: Setup, condition: &str) -> Setup {
    let user = &setup.user;
    let included = format!("[user]\nemail = ana@work.example\n{}", signing(&user.world));
    user.write("../home/work.inc", included);
    user.git(&format!("config --global includeIf.{condition}.path work.inc"));
    let check = |Setup { user, .. }: &Setup| {
        assert_eq!(user.git("config user.email"), "ana@work.example");
        for merge in user.git("rev-list --merges origin/main").lines() {
            let merge = user.git(&format!("cat-file commit {merge}"));
            assert!(merge.contains("<ana@work.example>") && merge.contains("\ngpgsig"), "{merge}");
        }
    };
    Setup { check, ..setup }
}

pub fn shared_repository(world: &World) -> Setup {
    let check = |setup: &Setup| {
        let closed = "find .git/board .git/board-worktree .git/refs -not -perm -g+rw";
        assert_eq!(setup.user.run(closed).ok().stdout, "");
        assert_eq!(setup.user.run("find .git/objects -type d -not -perm -g+rwx").ok().stdout, "");
    };
    let setup = Setup::cloned(&server(world), "-c core.sharedRepository=group");
    setup.user.run("chmod -R g+rwX .git").ok();
    Setup { check, ..setup }
}

pub fn reftable(world: &World) -> Setup {
    Setup::cloned(&server(world), "--ref-format=reftable")
}

/// The refs are kept outside the git directory.
pub fn ref_storage_uri(world: &World) -> Setup {
    let server = server(world);
    let refs = world.root().join("refs");
    fs::create_dir(&refs).unwrap();
    let setup = with_newest_git(Setup::new(world.at("ana"), server.clone_as("ben", "")));
    let storage = format!("reftable://{}", refs.display());
    let user = &setup.user;
    user.cd(world.root()).with_env("GIT_REFERENCE_BACKEND", &storage).git("init -q ana");
    assert_eq!(user.git("config extensions.refStorage"), storage);
    user.git(&format!("remote add -f origin {}", url(&server)));
    user.git("switch -q main");
    setup
}

/// Both clones use one namespace of a server that has others.
pub fn namespace(world: &World) -> Setup {
    let server = server(world);
    let Setup { user, other, .. } = Setup::cloned(&server, "");
    server.git("update-ref refs/namespaces/team/refs/heads/main main");
    server.git("symbolic-ref refs/namespaces/team/HEAD refs/namespaces/team/refs/heads/main");
    let [user, other] = [user, other].map(|clone| clone.with_env("GIT_NAMESPACE", "team"));
    let check = |setup: &Setup| {
        assert_eq!(setup.user.world.at("server.git").git("for-each-ref refs/board"), "");
    };
    Setup { check, ..Setup::new(user, other) }
}

pub fn mirror(world: &World) -> Setup {
    let server = server(world);
    // A push to a mirror's remote by name would send every ref.
    Setup { style: Style::Worktree, push_to: url(&server), ..Setup::cloned(&server, "--mirror") }
}

pub fn blobless(world: &World) -> Setup {
    Setup::cloned(&server(world), "--filter=blob:none")
}

pub fn treeless(world: &World) -> Setup {
    Setup::cloned(&server(world), "--filter=tree:0")
}

pub fn shallow(world: &World) -> Setup {
    Setup::cloned(&server(world), "--depth=1")
}

pub fn bare(world: &World) -> Setup {
    Setup { style: Style::Worktree, ..Setup::cloned(&server(world), "--bare") }
}

pub fn in_a_submodule(world: &World) -> Setup {
    let server = server(world);
    let outer = world.init("outer", "");
    outer.git(&format!("submodule add -q {} inner", url(&server)));
    Setup::new(outer.cd("inner"), server.clone_as("ben", ""))
}

/// The gate needs a file of the submodule.
pub fn with_a_submodule(world: &World) -> Setup {
    let library = world.init("library", "");
    let seed = seed(world, "");
    seed.git(&format!("submodule add -q {} library", url(&library)));
    write_policy(&seed, &format!("{GATE} && test -f library/README"));
    Setup::cloned(&publish(&seed), "--recurse-submodules")
}

pub fn separate_git_dir(world: &World) -> Setup {
    Setup::cloned(&server(world), "--separate-git-dir=ana.git")
}

pub fn unwritable_temporary_folder(world: &World) -> Setup {
    let setup = plain(world);
    // Not even root can make a file below a file.
    let user = setup.user.with_env("TMPDIR", world.root().join("home/.gitconfig/tmp"));
    Setup { user, ..setup }
}

pub fn signed_only_server(world: &World) -> Setup {
    let server = server(world);
    let hook = "while read old new ref; do
        for commit in $(git rev-list $new --not --all); do
            git cat-file commit $commit | grep -q ^gpgsig || { echo $commit is unsigned; exit 1; }
        done
    done";
    write_script(&server.path.join("hooks/pre-receive"), hook);
    let config = world.root().join("home/.gitconfig");
    fs::write(&config, fs::read_to_string(&config).unwrap() + &signing(world)).unwrap();
    Setup::cloned(&server, "")
}

pub fn sparse_cone(world: &World) -> Setup {
    sparse(world, "--cone src")
}

/// Not even `.board.toml` is checked out.
pub fn sparse_patterns(world: &World) -> Setup {
    sparse(world, "--no-cone /src/")
}

pub fn sparse_index(world: &World) -> Setup {
    sparse(world, "--cone --sparse-index src")
}

fn sparse(world: &World, options: &str) -> Setup {
    let setup = plain(world);
    setup.user.git(&format!("sparse-checkout set {options}"));
    Setup { check: |setup| assert!(!setup.user.path.join("docs").exists()), ..setup }
}

pub fn autocrlf(world: &World) -> Setup {
    let setup = Setup::cloned(&server(world), "-c core.autocrlf=true");
    let check = |Setup { user, .. }: &Setup| {
        assert_eq!(fs::read(user.path.join("docs/guide.txt")).unwrap(), b"A guide\r\n");
    };
    Setup { check, ..setup }
}

/// Text files are stored in ROT13, so the gate passes only on what the smudge filter wrote.
pub fn clean_filter(world: &World) -> Setup {
    let seed = seed(world, "");
    for direction in ["clean", "smudge"] {
        seed.git(&format!("config --global filter.rot13.{direction} 'tr a-zA-Z n-za-mN-ZA-M'"));
    }
    seed.git("config --global filter.rot13.required true");
    seed.write(".gitattributes", "*.txt filter=rot13\n");
    Setup::cloned(&publish(&seed), "")
}

pub fn sha256(world: &World) -> Setup {
    Setup::cloned(&publish(&seed(world, "--object-format=sha256")), "")
}

/// The card's file is kept in LFS. The gate and the second clone both read its content.
pub fn lfs(world: &World) -> Setup {
    let seed = seed(world, "");
    seed.git("lfs install");
    seed.git("lfs track src/*.txt");
    let server = publish(&seed);
    seed.git(&format!("lfs push --all {}", url(&server)));
    Setup::cloned(&server, "")
}

pub fn colocated_jj(world: &World) -> Setup {
    let setup = plain(world);
    let user = setup.user.with_env("JJ_USER", "ana").with_env("JJ_EMAIL", "ana@example.com");
    user.run("jj git init --colocate").ok();
    let check = |setup: &Setup| {
        assert!(setup.user.run("jj status").ok().stdout.contains("no changes"));
    };
    Setup { user, style: Style::Jj, check, ..setup }
}

/// Has the user run the git in `NEW_GIT_BIN`.
fn with_newest_git(setup: Setup) -> Setup {
    let newest = PathBuf::from(std::env::var_os("NEW_GIT_BIN").expect("NEW_GIT_BIN is set"));
    let inherited = std::env::var_os("PATH").unwrap();
    let first = [Path::new(BINARY).with_file_name(""), newest];
    let path = std::env::join_paths(first.into_iter().chain(std::env::split_paths(&inherited)));
    let user = setup.user.with_env("PATH", path.unwrap());
    Setup { user, ..setup }
}

/// The config that has git sign every commit, with a stand-in for gpg.
fn signing(world: &World) -> String {
    let program = world.root().join("home/gpg");
    let script = r"cat >/dev/null
        printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nana\n-----END PGP SIGNATURE-----\n'";
    write_script(&program, script);
    format!("[commit]\ngpgSign = true\n[gpg]\nprogram = {}\n", program.display())
}

fn write_script(path: &Path, script: &str) {
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
