//! The whole flow, in each set-up that the book lists.
//!
//! `flow.rs` has the flow, once. A set-up is a function in `setups.rs` that returns a [`Setup`].

mod flow;
mod project;
mod setups;

use rstest::rstest;

use self::flow::{Landing, whole_flow};
use self::project::Setup;
use self::setups::*;
use crate::support::{World, world};

#[rstest]
#[case::plain(plain)]
#[case::fork(fork)]
#[case::push_url(push_url)]
#[case::push_url_of_a_fork(push_url_of_a_fork)]
#[case::explicit_bare_repository(explicit_bare_repository)]
#[case::conditional_include(conditional_include)]
#[case::shared_repository(shared_repository)]
#[case::reftable(reftable)]
#[case::namespace(namespace)]
#[case::mirror(mirror)]
#[case::blobless(blobless)]
#[case::treeless(treeless)]
#[case::shallow(shallow)]
#[case::bare(bare)]
#[case::in_a_submodule(in_a_submodule)]
#[case::with_a_submodule(with_a_submodule)]
#[case::separate_git_dir(separate_git_dir)]
#[case::unwritable_temporary_folder(unwritable_temporary_folder)]
#[case::signed_only_server(signed_only_server)]
#[case::sparse_cone(sparse_cone)]
#[case::sparse_patterns(sparse_patterns)]
#[case::sparse_index(sparse_index)]
#[case::autocrlf(autocrlf)]
#[case::clean_filter(clean_filter)]
#[case::sha256(sha256)]
#[ignore = "needs root"]
#[case::safe_directory(safe_directory)]
#[ignore = "needs the newest git in NEW_GIT_BIN"]
#[case::ref_storage_uri(ref_storage_uri)]
#[ignore = "needs the newest git in NEW_GIT_BIN"]
#[case::include_by_worktree(include_by_worktree)]
#[ignore = "needs git-lfs"]
#[case::lfs(lfs)]
#[ignore = "needs jj"]
#[case::colocated_jj(colocated_jj)]
fn a_card_lands_and_is_reverted(
    world: World,
    #[case] setup: fn(&World) -> Setup,
    #[values(Landing::Land, Landing::Squash)] landing: Landing,
) {
    whole_flow(&setup(&world), landing);
}
