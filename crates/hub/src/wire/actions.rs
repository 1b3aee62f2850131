//! The protocol's numbers, as far as the hub sends or understands them.

use prost::Enumeration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum Topic {
    Parser = 1,
    Connection = 2,
    Auth = 3,
    Event = 4,
    Record = 5,
    Rpc = 6,
    Presence = 7,
}

// Each list starts with `Unknown`, which is what prost's getters give for a number not in it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum ParserAction {
    Unknown = 0,
    UnknownTopic = 1,
    UnknownAction = 2,
    InvalidMessage = 3,
    MessageParseError = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum ConnectionAction {
    Unknown = 0,
    Ping = 2,
    Pong = 3,
    Accept = 4,
    Challenge = 5,
    AuthenticationTimeout = 100,
    InvalidMessage = 101,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum AuthAction {
    Unknown = 0,
    Request = 2,
    AuthSuccessful = 3,
    AuthUnsuccessful = 4,
    TooManyAuthAttempts = 100,
    InvalidMessage = 101,
    InvalidMessageData = 102,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum EventAction {
    Unknown = 0,
    Emit = 2,
    Subscribe = 3,
    Unsubscribe = 4,
    Listen = 5,
    Unlisten = 6,
    ListenAccept = 7,
    ListenReject = 8,
    SubscriptionForPatternFound = 11,
    SubscriptionForPatternRemoved = 12,
    InvalidListenRegex = 100,
    ListenResponseTimeout = 101,
    MessagePermissionError = 103,
    MessageDenied = 104,
    InvalidMessageData = 105,
    MultipleSubscriptions = 106,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum RecordAction {
    Unknown = 0,
    Notify = 2,
    Read = 3,
    ReadResponse = 4,
    Head = 5,
    HeadResponse = 6,
    HeadResponseBulk = 8,
    Delete = 9,
    DeleteSuccess = 10,
    Deleted = 13,
    WriteAcknowledgement = 14,
    Create = 15,
    CreateAndUpdate = 16,
    CreateAndPatch = 17,
    Update = 18,
    Patch = 19,
    Erase = 20,
    SubscribeAndHead = 21,
    SubscribeAndRead = 22,
    SubscribeCreateAndRead = 23,
    Subscribe = 25,
    Unsubscribe = 26,
    Listen = 27,
    Unlisten = 28,
    ListenAccept = 29,
    ListenReject = 30,
    SubscriptionHasProvider = 31,
    SubscriptionHasNoProvider = 32,
    SubscriptionForPatternFound = 33,
    SubscriptionForPatternRemoved = 34,
    PatchMulti = 35,
    VersionExists = 102,
    RecordLoadError = 103,
    RecordUpdateError = 105,
    RecordNotFound = 107,
    InvalidVersion = 108,
    InvalidListenRegex = 110,
    ListenResponseTimeout = 111,
    RecordNotifyError = 113,
    MessagePermissionError = 114,
    MessageDenied = 115,
    InvalidMessageData = 116,
    MultipleSubscriptions = 117,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum RpcAction {
    Unknown = 0,
    Request = 2,
    Accept = 4,
    Response = 5,
    Reject = 6,
    RequestError = 7,
    Provide = 8,
    Unprovide = 9,
    NoRpcProvider = 100,
    AcceptTimeout = 101,
    MultipleAccept = 102,
    InvalidRpcCorrelationId = 103,
    ResponseTimeout = 104,
    MessagePermissionError = 106,
    MessageDenied = 107,
    InvalidMessageData = 108,
    MultipleProviders = 109,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum PresenceAction {
    Unknown = 0,
    QueryAll = 2,
    QueryAllResponse = 3,
    Query = 4,
    QueryResponse = 5,
    PresenceJoin = 6,
    PresenceJoinAll = 7,
    PresenceLeave = 8,
    PresenceLeaveAll = 9,
    Subscribe = 10,
    Unsubscribe = 11,
    SubscribeAll = 12,
    UnsubscribeAll = 13,
    MessagePermissionError = 101,
    MessageDenied = 102,
    MultipleSubscriptions = 103,
}
