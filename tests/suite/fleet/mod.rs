//! Dependencies, leases, worktrees, plans and load.
