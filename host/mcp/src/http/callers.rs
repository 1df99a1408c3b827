//! Finds the caller's state for a request, by its session or else by its token's subject.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, SecondsFormat, Utc};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::auth::Principal;
use super::responses::Refusal;
use crate::roots::Roots;
use mortise_config::packages::digest;
use mortise_config::team::Http;
use mortise_gateway::{Caller, UserQuota};

const SESSION_HEADER: &str = "mcp-session-id";

/// The maximum number of subjects whose state is kept. The least recently used is evicted.
const SUBJECTS: usize = 1000;

/// How long a client has to come back for a result whose stream broke.
const REPLAY: Duration = Duration::from_secs(10);

pub struct Callers {
    pub manager: Arc<LocalSessionManager>,
    sessions: Mutex<HashMap<String, Session>>,
    subjects: Mutex<BTreeMap<Principal, Subject>>,
    seats: Arc<Semaphore>,
    max_sessions: u32,
    requests_per_caller: usize,
    idle: Duration,
}

struct Session {
    owner: Principal,
    caller: Arc<Caller>,
    roots: Roots,
    requests: Arc<Semaphore>,
    created: DateTime<Utc>,
    last_active: DateTime<Utc>,
    count: u64,
    _seat: OwnedSemaphorePermit,
}

struct Subject {
    caller: Arc<Caller>,
    requests: Arc<Semaphore>,
    last_active: Instant,
}

pub struct RequestCaller {
    pub caller: Arc<Caller>,
    pub roots: Roots,
    /// Limits the caller's requests in flight. A subject's sessions share it.
    pub requests: Arc<Semaphore>,
    pub is_new: bool,
    opening: Option<(Principal, OwnedSemaphorePermit)>,
}

impl Callers {
    pub fn new(settings: &Http) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(settings.idle());
        manager.session_config.completed_cache_ttl = REPLAY;
        Self {
            manager: Arc::new(manager),
            sessions: Mutex::default(),
            subjects: Mutex::default(),
            seats: Arc::new(Semaphore::new(settings.max_sessions as usize)),
            max_sessions: settings.max_sessions,
            requests_per_caller: settings.requests_per_caller as usize,
            idle: settings.idle(),
        }
    }

    pub async fn visit(
        &self,
        headers: &HeaderMap,
        principal: &Principal,
        opens_session: bool,
    ) -> Result<RequestCaller, Refusal> {
        let mut visit = self.of_subject(principal);
        if let Some(id) = headers.get(SESSION_HEADER) {
            let mut sessions = self.sessions.lock();
            // Treat the session as unknown if it belongs to someone else, or if the caller's role
            // has changed.
            let session = id
                .to_str()
                .ok()
                .and_then(|id| sessions.get_mut(id))
                .filter(|it| it.owner == *principal);
            let session = session.ok_or_else(|| {
                Refusal::new(StatusCode::NOT_FOUND, "there is no such session; initialize again")
            })?;
            (session.last_active, session.count) = (Utc::now(), session.count + 1);
            (visit.caller, visit.requests) = (session.caller.clone(), session.requests.clone());
            visit.roots = session.roots.clone();
        } else if opens_session {
            self.sweep().await;
            let seat = self.seats.clone().try_acquire_owned().map_err(|_| {
                let message = format!(
                    "all {} sessions are in use; `max_sessions` under [http] raises that",
                    self.max_sessions
                );
                Refusal::busy(StatusCode::SERVICE_UNAVAILABLE, message)
            })?;
            // Without a token, a session is all that tells one person from another.
            let (share, identity) = match &principal.subject {
                Some(subject) => (visit.caller.share.clone(), subject.clone()),
                None => {
                    visit.requests = Arc::new(Semaphore::new(self.requests_per_caller));
                    (Arc::default(), format!("session:{:x}", fastrand::u128(..)))
                }
            };
            visit.caller = caller(principal, &identity, share);
            (visit.is_new, visit.opening) = (true, Some((principal.clone(), seat)));
        }
        Ok(visit)
    }

    /// Registers the session that this request created, if any.
    pub fn settle(&self, visit: RequestCaller, response: &HeaderMap) {
        let id = response.get(SESSION_HEADER).and_then(|id| id.to_str().ok());
        let RequestCaller { caller, roots, requests, opening, .. } = visit;
        if let Some((id, (owner, _seat))) = id.zip(opening) {
            let now = Utc::now();
            let session = Session {
                owner,
                caller,
                roots,
                requests,
                created: now,
                last_active: now,
                count: 1,
                _seat,
            };
            self.sessions.lock().insert(id.to_owned(), session);
        }
    }

    pub async fn describe(&self) -> Value {
        self.sweep().await;
        let sessions = self.sessions.lock();
        let mut sessions: Vec<_> = sessions.iter().collect();
        sessions.sort_by_key(|(_, session)| session.created);
        let time = |it: DateTime<Utc>| it.to_rfc3339_opts(SecondsFormat::Millis, true);
        let rows = sessions.iter().map(|(id, it)| {
            json!({
                "sessionId": id, "createdAt": time(it.created), "lastActivity": time(it.last_active),
                "requestCount": it.count, "caller": it.caller.name, "role": it.owner.role,
            })
        });
        json!({"activeSessionCount": sessions.len(), "maxSessions": self.max_sessions, "sessions": rows.collect::<Value>()})
    }

    /// Closes the matching sessions and their streams. An open stream makes no further request that
    /// could be rejected.
    pub async fn close_sessions(&self, matches_filter: impl Fn(&Principal) -> bool) {
        let meant: Vec<_> =
            self.sessions.lock().extract_if(|_, it| matches_filter(&it.owner)).collect();
        for (id, _) in meant {
            _ = self.manager.close_session(&id.into()).await;
        }
    }

    /// Forgets the sessions that rmcp has closed, and the subjects that have gone quiet.
    pub async fn sweep(&self) {
        let open = self.manager.sessions.read().await;
        self.sessions.lock().retain(|id, _| open.contains_key(id.as_str()));
        self.subjects.lock().retain(|_, subject| subject.last_active.elapsed() < self.idle);
    }

    fn of_subject(&self, principal: &Principal) -> RequestCaller {
        let mut subjects = self.subjects.lock();
        let is_new = !subjects.contains_key(principal);
        if is_new && subjects.len() >= SUBJECTS {
            let idlest =
                subjects.iter().min_by_key(|(_, it)| it.last_active).map(|(it, _)| it.clone());
            idlest.map(|idlest| subjects.remove(&idlest));
        }
        let subject = subjects.entry(principal.clone()).or_insert_with(|| Subject {
            caller: caller(
                principal,
                principal.subject.as_deref().unwrap_or_default(),
                Arc::default(),
            ),
            requests: Arc::new(Semaphore::new(self.requests_per_caller)),
            last_active: Instant::now(),
        });
        subject.last_active = Instant::now();
        RequestCaller {
            caller: subject.caller.clone(),
            roots: Roots::default(),
            requests: subject.requests.clone(),
            is_new,
            opening: None,
        }
    }
}

fn caller(principal: &Principal, identity: &str, share: Arc<UserQuota>) -> Arc<Caller> {
    let mut caller = Caller::with_role(principal.role);
    caller.name = Some(principal.subject.clone().unwrap_or_else(|| "anonymous".to_owned()));
    caller.identity = Some(digest(identity.as_bytes())[..32].to_owned());
    caller.share = share;
    Arc::new(caller)
}
