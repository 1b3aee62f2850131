//! What nodes can rely on. Each test runs on a `MemoryBus` in virtual time, and on a real Redis.

use serde_json::json;
use tickseal_tasks::Supervisor;

use super::node::{TestNode, listing};
use crate::{Capacity, Down, Event};

/// Makes a module with the two forms of each test. Both begin with two nodes that see each other.
macro_rules! on_every_bus {
    ($(async fn $name:ident($bus:ident, $a:ident, $b:ident) $body:block)*) => {$(
        #[allow(unused_mut, unused_variables)]
        mod $name {
            use super::*;

            #[tokio::test(start_paused = true)]
            async fn in_memory() {
                on_every_bus!(@run crate::MemoryBus, $bus, $a, $b, $body);
            }

            #[tokio::test]
            #[ignore = "needs Redis"]
            async fn on_redis() {
                on_every_bus!(@run crate::tests::redis_server::RedisServer, $bus, $a, $b, $body);
            }
        }
    )*};
    (@run $kind:ty, $bus:ident, $a:ident, $b:ident, $body:block) => {
        let mut $bus = <$kind>::default();
        let supervisors = [Supervisor::default(), Supervisor::default()];
        let mut $a = TestNode::new($bus.join(&supervisors[0]).await).await;
        let mut $b = TestNode::new($bus.join(&supervisors[1]).await).await;
        assert_eq!($a.next().await, Event::Joined($b.id));
        $body
        assert_eq!(supervisors.map(|supervisor| supervisor.failure()), [None, None]);
    };
}

on_every_bus! {
    async fn messages_keep_their_order_and_reach_only_subscribers(bus, a, b) {
        for node in [&a, &b] {
            node.port.subscribe("news");
            node.flush().await;
        }
        a.port.publish("news", b"1");
        a.port.publish("other", b"unheard");
        a.port.send(b.id, b"2");
        a.port.publish("news", b"3");
        a.port.send(a.id, b"own");
        for text in ["news:1", ":2", "news:3"] {
            assert_eq!(b.message().await, (a.id, text.into()));
        }
        assert_eq!(a.message().await, (a.id, ":own".into()));
    }

    async fn a_channel_is_left_when_each_subscription_is_undone(bus, a, b) {
        b.port.subscribe("news");
        b.port.subscribe("news");
        b.port.unsubscribe("news");
        b.flush().await;
        a.port.publish("news", b"heard");
        assert_eq!(b.message().await.1, "news:heard");

        b.port.unsubscribe("news");
        b.flush().await;
        a.port.publish("news", b"unheard");
        a.port.send(b.id, b"end");
        assert_eq!(b.message().await.1, ":end");
    }

    async fn a_new_node_sees_the_status_of_the_others(bus, a, b) {
        b.cluster.set_status("role", json!("relay"));
        b.cluster.announce();
        b.flush().await;
        let nodes = bus.join(&Supervisor::default()).await.nodes();
        assert_eq!(nodes.len(), 3);
        let status = &nodes.iter().find(|node| node.id == b.id).unwrap().status;
        assert_eq!(*status, json!({ "role": "relay" }));
    }

    async fn the_directory_lists_the_members_of_each_node(bus, a, b) {
        for (list, member) in [("users", "cy"), ("users", "bob"), ("users", "di"), ("user", "x")] {
            b.port.add_member(list, member);
        }
        b.port.remove_member("users", "di");
        b.flush().await;
        assert_eq!(a.look_up("users").await, listing([(a.id, &[]), (b.id, &["bob", "cy"])]));
        a.port.look_up(7, "users", Some(&["cy".into(), "di".into()]));
        let listing = listing([(a.id, &[]), (b.id, &["cy"])]);
        assert_eq!(a.next().await, Event::Found { token: 7, list: "users".into(), listing });
    }

    async fn a_full_list_takes_no_member(bus, a, b) {
        a.port.try_add_member(0, "room", "ann", Capacity::AtMost(1));
        assert_eq!(a.answer().await, listing([(a.id, &[]), (b.id, &[])]));
        b.port.try_add_member(0, "room", "bob", Capacity::AtMost(1));
        let only_ann = listing([(a.id, &["ann"]), (b.id, &[])]);
        assert_eq!(b.answer().await, only_ann);
        assert_eq!(b.look_up("room").await, only_ann);
    }

    async fn the_member_that_completes_a_group_removes_just_that_group(bus, a, b) {
        for member in ["1", "2", "3"] {
            a.port.add_member("queue", member);
        }
        a.flush().await;
        b.port.try_add_member(0, "queue", "4", Capacity::Groups(3));
        assert_eq!(b.answer().await, listing([(a.id, &["1", "2"]), (b.id, &[])]));
        b.port.try_add_member(0, "queue", "5", Capacity::Groups(3));
        assert_eq!(b.answer().await, listing([(a.id, &["3"]), (b.id, &[])]));
        assert_eq!(b.look_up("queue").await, listing([(a.id, &["3"]), (b.id, &["5"])]));
    }

    async fn a_cut_link_loses_messages_and_both_sides_learn_of_the_gap(bus, a, b) {
        b.port.subscribe("news");
        b.flush().await;
        bus.cut(b.id);
        assert_eq!(b.next().await, Event::Down);
        assert_eq!((b.cluster.is_up(), b.cluster.flush().await), (false, Err(Down)));
        a.port.publish("news", b"lost");
        a.flush().await;
        b.port.send(a.id, b"lost");
        b.port.add_member("users", "bob");

        bus.restore(b.id);
        assert_eq!(b.next().await, Event::Up);
        assert_eq!(a.next().await, Event::Joined(b.id));
        a.port.publish("news", b"again");
        assert_eq!(b.message().await.1, "news:again");
        assert_eq!(a.look_up("users").await, listing([(a.id, &[]), (b.id, &["bob"])]));
    }

    async fn nodes_fill_a_restarted_bus_again_and_none_is_seen_as_gone(bus, a, b) {
        b.port.add_member("users", "bob");
        b.port.add_member("users", "cy");
        b.flush().await;
        bus.stop();
        assert_eq!([a.next().await, b.next().await], [Event::Down, Event::Down]);
        b.port.remove_member("users", "cy");

        bus.start();
        assert_eq!(a.until(Event::Joined(b.id)).await, [Event::Up]);
        assert_eq!(b.until(Event::Joined(a.id)).await, [Event::Up]);
        assert_eq!(a.look_up("users").await, listing([(a.id, &[]), (b.id, &["bob"])]));
    }

    async fn a_cleared_bus_gives_no_answer_but_a_gap(bus, a, b) {
        b.port.add_member("users", "bob");
        b.flush().await;
        bus.clear();
        a.port.look_up(0, "users", None);
        assert_eq!(a.until(Event::Joined(b.id)).await, [Event::Down, Event::Up]);
        assert_eq!(a.look_up("users").await, listing([(a.id, &[]), (b.id, &["bob"])]));
    }

    async fn a_node_whose_lease_ran_out_joins_again(bus, a, b) {
        bus.expire_lease(b.id);
        assert_eq!(b.until(Event::Up).await, [Event::Down]);
        a.until(Event::Joined(b.id)).await;
        assert!(b.cluster.is_up());
    }

    async fn a_killed_node_is_gone_with_its_members(bus, a, b) {
        b.port.add_member("users", "bob");
        b.flush().await;
        bus.kill(b.id);
        assert_eq!(a.next().await, Event::Gone(b.id));
        assert_eq!(a.look_up("users").await, listing([(a.id, &[])]));
        assert_eq!(a.cluster.nodes().len(), 1);
    }

    async fn a_node_that_leaves_is_gone_with_its_members(bus, a, b) {
        b.port.add_member("users", "bob");
        b.cluster.leave().await;
        a.port.look_up(0, "users", None);
        assert_eq!(a.next().await, Event::Gone(b.id));
        assert_eq!(a.answer().await, listing([(a.id, &[])]));
    }
}
