//! Accounts for the time of tasks and vCPUs through every level of nesting.
