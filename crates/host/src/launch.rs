//! Starting an agent client on a session or a packet.
