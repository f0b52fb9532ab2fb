//! Snapshots, rescue and checks.
