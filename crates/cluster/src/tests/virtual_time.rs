//! What takes exact times, or a frozen node, to see.

use tickseal_tasks::Supervisor;
use tokio::time::Instant;

use super::node::TestNode;
use crate::limits::{HEARTBEAT, MAX_QUEUED_BYTES};
use crate::{Event, LEASE, MemoryBus};

async fn two_nodes() -> (MemoryBus, TestNode, TestNode) {
    let bus = MemoryBus::default();
    let mut a = TestNode::new(bus.join(&Supervisor::default()).await).await;
    let b = TestNode::new(bus.join(&Supervisor::default()).await).await;
    a.until(Event::Joined(b.id)).await;
    (bus, a, b)
}

#[tokio::test(start_paused = true)]
async fn a_silent_node_is_gone_after_a_lease_and_no_sooner() {
    let (bus, mut a, b) = two_nodes().await;
    let killed = Instant::now();
    bus.kill(b.id);
    assert_eq!(a.next().await, Event::Gone(b.id));
    assert!((LEASE..=LEASE + HEARTBEAT).contains(&killed.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_was_paused_past_its_lease_sends_nothing_before_it_has_joined_again() {
    let (bus, mut a, mut b) = two_nodes().await;
    bus.pause(b.id);
    a.port.send(b.id, b"held");
    assert_eq!(a.next().await, Event::Gone(b.id));
    assert!(!b.cluster.is_up());
    assert_eq!(b.events.ready(), None);
    b.port.send(a.id, b"stale");

    bus.resume(b.id);
    assert_eq!(b.message().await.1, ":held");
    assert_eq!(b.until(Event::Up).await, [Event::Down]);
    assert_eq!(a.next().await, Event::Joined(b.id));
}

#[tokio::test(start_paused = true)]
async fn a_port_that_is_not_read_gets_a_gap_instead_of_an_endless_queue() {
    let (_bus, a, mut b) = two_nodes().await;
    let quarter = vec![0; MAX_QUEUED_BYTES / 4];
    for _ in 0..4 {
        a.port.send(b.id, &quarter);
        a.flush().await;
    }
    assert_eq!(b.until(Event::Down).await.len(), 3);
    assert_eq!(b.next().await, Event::Up);
}
