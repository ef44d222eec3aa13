import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  EndTxn,
  FindCoordinator,
  InitProducerId,
  Metadata,
  Produce,
  TxnOffsetCommit,
} from '@millrace/protocol';

const APIS = [
  Produce,
  Metadata,
  FindCoordinator,
  InitProducerId,
  AddPartitionsToTxn,
  AddOffsetsToTxn,
  EndTxn,
  TxnOffsetCommit,
];

function release(name, versions, transactionVersion = 0) {
  return {
    name,
    versions: new Map(APIS.map((api, index) => [api.key, versions[index]])),
    finalizedFeatures: new Map([['transaction.version', transactionVersion]]),
    /** Before 2.5, a broker with no state for a producer takes only sequence 0, and an epoch cannot be bumped. */
    isAncient: name === '2.1',
  };
}

export const RELEASES = {
  ancient: release('2.1', [7, 7, 2, 1, 1, 1, 1, 2]),
  old: release('2.8', [9, 11, 3, 4, 3, 3, 3, 3]),
  recent: release('3.9', [11, 12, 6, 5, 3, 4, 4, 4]),
  upgraded: release('4.1 with transactions v1', [13, 13, 6, 5, 3, 4, 5, 5], 1),
  latest: release('4.1', [13, 13, 6, 5, 3, 4, 5, 5], 2),
};
