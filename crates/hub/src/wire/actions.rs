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
    InvalidMessage = 101,
    InvalidMessageData = 102,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum EventAction {
    Unknown = 0,
    Emit = 2,
    Subscribe = 3,
    Unsubscribe = 4,
    MessageDenied = 104,
    InvalidMessageData = 105,
    MultipleSubscriptions = 106,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum RecordAction {
    Unknown = 0,
    Read = 3,
    ReadResponse = 4,
    Head = 5,
    HeadResponse = 6,
    HeadResponseBulk = 8,
    Delete = 9,
    DeleteSuccess = 10,
    Deleted = 13,
    WriteAcknowledgement = 14,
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
    VersionExists = 102,
    RecordLoadError = 103,
    RecordCreateError = 104,
    RecordUpdateError = 105,
    RecordDeleteError = 106,
    RecordNotFound = 107,
    InvalidVersion = 108,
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
    MessageDenied = 107,
    InvalidMessageData = 108,
    MultipleProviders = 109,
}
