//! Pull requests, with a shell script in place of `gh`, so that these tests need only git.

mod branches;
mod hosts;
mod listening;
mod merging;
mod opening;
mod shapes;
mod stub;
