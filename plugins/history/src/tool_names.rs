//! The names of this plugin's tools. Calls to them are left out of the index.

pub const LISTED: [&str; 7] = [
    "search_history",
    "find_sessions_by_file",
    "find_related_work",
    "get_session_detail",
    "get_session_messages",
    "list_sessions",
    "get_stats",
];
