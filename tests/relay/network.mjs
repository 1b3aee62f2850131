// A small internet of network namespaces, from which nothing can reach the real one.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { which } from '../support/which.mjs';
import { tempDir } from '../support/server.mjs';

/** The server's address as the homes see it. Documentation ranges count as public. */
export const SERVER_IP = '203.0.113.1';

/** A machine with only loopback. It goes once the test `t` and all that runs in it have ended. */
export function host(t) {
  const name = `tickseal-${randomBytes(4).toString('hex')}`;
  execFileSync('ip', ['netns', 'add', name]);
  t.after(() => execFileSync('ip', ['netns', 'delete', name]));
  // `ip netns exec` gives each program mounts of its own.
  const [hosts, resolver, enter] = ['hosts', 'resolv.conf', 'enter'].map((file) => join(tempDir(), file));
  writeFileSync(resolver, 'nameserver 127.0.0.1\n');
  writeFileSync(enter, `mount --bind ${hosts} /etc/hosts && mount --bind ${resolver} /etc/resolv.conf && exec "$@"\n`);
  const prefix = ['ip', 'netns', 'exec', name, 'sh', enter];
  const sh = (script) => execFileSync(prefix[0], [...prefix.slice(1), 'sh', '-ec', script], { encoding: 'utf8' });

  /** Sets what names resolve to for this machine's programs, also for those that are running. */
  function setNames(names) {
    // For STUN and TURN over UDP, Chromium looks a name up with a final dot.
    const lines = Object.entries({ localhost: '127.0.0.1', ...names }).flatMap(([name, ips]) =>
      [ips].flat().map((ip) => `${ip} ${name} ${name}.\n`),
    );
    writeFileSync(hosts, lines.join(''));
  }
  setNames({});
  // A link-local address would appear a second or two after its link. Chromium takes that for a
  // change of network, and fails the requests under way with ERR_NETWORK_CHANGED.
  sh('ip link set lo up; echo 1 > /proc/sys/net/ipv6/conf/default/addr_gen_mode');

  /** The path of a script that runs `program` on this machine. */
  function wrap(program) {
    const path = join(tempDir(), program);
    writeFileSync(path, `#!/bin/sh\nexec ${prefix.join(' ')} ${which(program)} "$@"\n`, { mode: 0o755 });
    return path;
  }
  return { name, prefix, sh, setNames, wrap };
}

/** Joins two machines on the network `net`.0/24. The lower one is `.2`, and routes through `.1`. */
function cable(upper, lower, net, device) {
  upper.sh(`
    ip link add ${device} type veth peer name uplink netns ${lower.name}
    ip address add ${net}.1/24 dev ${device}
    ip link set ${device} up
    echo 1 > /proc/sys/net/ipv4/ip_forward`);
  lower.sh(`
    ip address add ${net}.2/24 dev uplink
    ip link set uplink up
    ip route add default via ${net}.1`);
}

/** The server's address on the link that `linkOverIpv6` makes. */
export const SERVER_IPV6 = '2001:db8:5::1';

/** Joins two machines by a link that has only IPv6. */
export function linkOverIpv6(server, client) {
  server.sh(`ip link add six type veth peer name six netns ${client.name}`);
  server.sh(`ip address add ${SERVER_IPV6}/64 dev six nodad; ip link set six up`);
  client.sh('ip address add 2001:db8:5::2/64 dev six nodad; ip link set six up');
}

/** A machine whose network leads nowhere. Browsers gather no candidates without one. */
export function isolatedHost(t) {
  const machine = host(t);
  cable(host(t), machine, '192.168.0', 'lan');
  return machine;
}

/**
 * A server behind 1:1 NAT, as in most clouds, and two homes behind symmetric NATs. Of the server,
 * only the ports in `open` can be reached. `homeRules` are nftables rules for what routers forward.
 * The routers themselves, at 192.0.2.2 and 198.51.100.2, stand for any machine on the internet.
 */
export function internet(t, { open, homeRules = '' }) {
  const [backbone, server] = [host(t), host(t)];
  cable(backbone, server, '10.9.0', 'server');
  backbone.sh(`nft '
    table ip cloud {
      chain inward { type nat hook prerouting priority dstnat; ip daddr ${SERVER_IP} dnat to 10.9.0.2; }
      chain outward { type nat hook postrouting priority srcnat; ip saddr 10.9.0.2 snat to ${SERVER_IP}; }
      chain firewall {
        type filter hook forward priority filter;
        meta l4proto tcp ct direction reply accept
        oifname server th dport != { ${open.join(', ')} } drop
      }
    }'`);
  const routers = [];
  const homes = ['192.0.2', '198.51.100'].map((net, index) => {
    const [router, computer] = [host(t), host(t)];
    cable(backbone, router, net, `home${index}`);
    cable(router, computer, `192.168.${index}`, 'lan');
    router.sh(`nft '
      table ip home {
        chain outward { type nat hook postrouting priority srcnat; oifname uplink masquerade fully-random; }
        chain firewall {
          type filter hook forward priority filter;
          ${homeRules}
        }
      }'`);
    routers.push(router);
    return computer;
  });
  return { server, homes, routers, backbone };
}
