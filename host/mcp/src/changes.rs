//! Change notices: pushed to a session, and sent on a stateless client's `subscriptions/listen`.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use rmcp::service::SubscriptionSink;
use rmcp::{Peer, RoleServer};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use mortise_gateway::{Caller, Change, Gateway, Notice};

/// The URIs that a session has subscribed to.
pub type Subscriptions = Arc<Mutex<HashSet<String>>>;

/// The change notices that one caller may receive.
pub struct Changes {
    notices: Receiver<Notice>,
    identity: Option<String>,
}

impl Changes {
    pub fn new(gateway: &Gateway, caller: &Caller) -> Self {
        Self { notices: gateway.changes.subscribe(), identity: caller.identity.clone() }
    }

    async fn next(&mut self) -> Option<Change> {
        loop {
            match self.notices.recv().await {
                Ok(Notice { change, owner }) if owner.is_none() || owner == self.identity => {
                    return Some(change);
                }
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return None,
            }
        }
    }
}

pub async fn push(mut changes: Changes, peer: Peer<RoleServer>, uris: Subscriptions) {
    while let Some(change) = changes.next().await {
        let is_wanted = !matches!(&change, Change::Resource(uri) if !uris.lock().contains(uri));
        if is_wanted && peer.send_notification(notification(change)).await.is_err() {
            return;
        }
    }
}

/// Forwards change notices. The sink drops those that the client did not subscribe to.
pub async fn stream(mut changes: Changes, sink: &SubscriptionSink) {
    while let Some(change) = changes.next().await {
        let _ = sink.send(notification(change)).await;
    }
}

fn notification(change: Change) -> ServerNotification {
    match change {
        Change::Tools => ToolListChangedNotification::default().into(),
        Change::Prompts => PromptListChangedNotification::default().into(),
        Change::Resources => ResourceListChangedNotification::default().into(),
        Change::Resource(uri) => {
            ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into()
        }
    }
}
