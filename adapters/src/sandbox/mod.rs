//! The boundary around agents and checks.
