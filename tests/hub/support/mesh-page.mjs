// Runs in a page: forms a WebRTC mesh the way the mplaynet library does, through records alone.
// Every peer writes the room's record, and both peers of a pair write theirs, whole and at once.

export async function joinMesh({ hubUrl, roomId, uuid, size, iceServers }) {
  const client = new globalThis.DeepstreamClient.DeepstreamClient(hubUrl);
  client.on('error', () => {});
  client.login();
  const union = (a = [], b = []) => [...new Set([...a, ...b])];
  const records = [];
  let merges = 0;

  function open(name, merge) {
    const record = client.record.getRecord(name);
    record.setMergeStrategy((local, _, remote, __, done) => (merges++, done(null, merge(local, remote))));
    records.push(record);
    return record;
  }

  /** Keeps `mine` in the record. The client can lose a write in a conflict, so it is checked at every change. */
  function keep(record, merge, mine) {
    const write = () => record.set(merge(mine(), record.get()));
    record.subscribe(() => setTimeout(write));
    return () => record.whenReady(write);
  }

  function gather() {
    const merge = (local, remote) => {
      const peers = new Map([...(remote.peers ?? []), ...(local.peers ?? [])].map((peer) => [peer.uuid, peer]));
      return { roomId, peers: [...peers.values()].sort((a, b) => a.uuid.localeCompare(b.uuid)) };
    };
    const room = open(`room_${roomId}`, merge);
    keep(room, merge, () => ({ peers: [{ username: uuid, uuid, ready: true }] }))();
    return new Promise((resolve) =>
      room.subscribe(({ peers }) => peers?.length === size && resolve(peers.map((peer) => peer.uuid))),
    );
  }

  async function link(own, other) {
    const merge = (local, remote) => ({
      ...local,
      ...remote,
      status: Math.max(local.status ?? 0, remote.status ?? 0),
      iceCandidates1: union(remote.iceCandidates1, local.iceCandidates1),
      iceCandidates2: union(remote.iceCandidates2, local.iceCandidates2),
    });
    const pair = open(`pair_${roomId}_${Math.min(own, other)}_${Math.max(own, other)}`, merge);
    const [side, otherSide, says, hears] = own < other ? [1, 2, 'offer', 'answer'] : [2, 1, 'answer', 'offer'];
    const mine = { [`uuid${side}`]: uuid, [`iceCandidates${side}`]: [] };
    const publish = keep(pair, merge, () => mine);

    const connection = new RTCPeerConnection({ iceServers, iceTransportPolicy: 'relay' });
    const channel = connection.createDataChannel('mesh', { negotiated: true, id: 0 });
    channel.onopen = () => channel.send(uuid);
    const greeting = new Promise((resolve) => (channel.onmessage = ({ data }) => resolve(data)));
    connection.onicecandidate = ({ candidate }) =>
      candidate && (mine[`iceCandidates${side}`].push(JSON.stringify(candidate)), publish());
    const describe = async () => {
      await connection.setLocalDescription();
      Object.assign(mine, { status: side, [says]: connection.localDescription.sdp });
      publish();
    };

    publish();
    if (says === 'offer') await describe();
    const sdp = await new Promise((resolve) => pair.subscribe((value) => value[hears] && resolve(value[hears]), true));
    await connection.setRemoteDescription({ type: hears, sdp });
    if (says === 'answer') await describe();
    const added = new Set();
    pair.subscribe((value) => {
      for (const candidate of value[`iceCandidates${otherSide}`] ?? []) {
        if (added.size < added.add(candidate).size) connection.addIceCandidate(JSON.parse(candidate));
      }
    }, true);

    const from = await greeting;
    const { local } = connection.sctp.transport.iceTransport.getSelectedCandidatePair();
    return { from, via: local.type };
  }

  const peers = await gather();
  const own = peers.indexOf(uuid);
  const links = await Promise.all(peers.flatMap((_, other) => (other === own ? [] : [link(own, other)])));
  globalThis.cleanUp = () => records.forEach((record) => (record.unsubscribe(), record.delete()?.catch(() => {})));
  return { links, merges };
}
