//! `mortise setup`, which connects clients and servers, and `mortise status`, which checks them.

mod clients;
mod document;
mod health;
pub mod setup;
pub mod status;
