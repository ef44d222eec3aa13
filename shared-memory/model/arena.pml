/*
 * One deque and the block pool, shared by two writers and the sender. Either writer, or both, may
 * die between any two statements. Inlines are named after the functions of ../src that they model.
 *
 * Left out: the waiter bit and the sender's sleep (a wait is a guard here), quotas and grants,
 * marks, and records that span extents.
 *
 * Memory is sequentially consistent, but for one reordering under ARM64. There a lock is taken by a
 * load-exclusive and a store-exclusive, and a later plain load may be served between the two.
 * Nobody dies in that variant, which keeps it small.
 *
 * Each BUG_ macro moves one store or load, and must make the check fail: see ../test/model.test.ts.
 */
#define NONE 0
#define EXTENTS 3
/* Records that one extent holds. */
#define CELLS 2
/* Writer 2 appends the last record, and writer 1 the others. At most EXTENTS. */
#define RECORDS 2

/* Lock tags and extent owners. A writer's is its slot, 1 or 2. */
#define FREE 0
#define BATCH 3
#define SENDER 4

#define cellOf(extent, index) cells[((extent) - 1) * CELLS + (index)]
#define bitOf(record) (1 << (record))

mtype = { done, stale, needsExtent, needsBatch };

/* The arena. Arrays are indexed by extent, from 1. A cell holds a record's number, or 0 for garbage. */
byte lock, poolLock, head, tail, handedOver, lastExtent, cursor;
bit requested, isOpen, announced, sealed;
byte freeCount = EXTENTS;
bit claimed[EXTENTS + 1];
byte owner[EXTENTS + 1], nextExtent[EXTENTS + 1], used[EXTENTS + 1];
byte nextBatch[EXTENTS + 1], length[EXTENTS + 1];
byte cells[EXTENTS * CELLS];

/* Only the checks use these. The first three are sets of records. */
byte accepted, refused, delivered;
byte acceptedBefore[RECORDS + 1];
bit dead[3], gone[3];
chan deaths = [0] of { byte };

/* ---- A writer ---- */

inline acquire(word) { d_step { word == FREE -> word = slot } }

#ifdef ARM64
/* A bit for each writer between its load-exclusive and its store-exclusive. Any store to the lock clears all. */
byte exclusive;
#define storeToLock exclusive = 0

inline lockDeque() {
  do
  :: d_step { lock == FREE -> exclusive = exclusive | bitOf(slot); sawSealed = sealed };
     if
     :: d_step { exclusive & bitOf(slot) -> lock = slot; storeToLock }; break
     :: !(exclusive & bitOf(slot))
     fi
  od;
  skip
}
#else
#define storeToLock skip
inline lockDeque() { acquire(lock) }
#endif

inline emptyDeque() { head = NONE; d_step { tail = NONE; isOpen = 0; lastExtent = NONE; cursor = 0 } }

inline unlockOrHandOver() {
  if
  :: d_step { !requested -> lock = FREE }
  :: requested ->
     handedOver = head;
     emptyDeque();
     d_step { lock = FREE; requested = 0 };
     announced = 1
  fi
}

inline commit() { length[tail]++ }

#if defined(BUG_UNLOCKED_CLOSE_CHECK) || defined(ARM64)
#define isStale sawSealed
#else
#define isStale sealed
#endif

/* Sizes are not modelled, so a record may need more memory at any time. */
inline writeInPlace() {
  if
  :: atomic { isStale -> result = stale }
  :: atomic { !isStale -> result = needsBatch }
  :: atomic { !isStale && isOpen -> result = needsExtent }
  :: !isStale && isOpen && cursor < CELLS ->
#ifdef BUG_EARLY_COMMIT
     commit();
     cellOf(lastExtent, cursor) = record;
#else
     cellOf(lastExtent, cursor) = record;
     commit();
#endif
     d_step { cursor++; result = done }
  fi
}

inline adopt() { owner[chain] = BATCH; d_step { lastExtent = chain; cursor = 1; chain = NONE } }

inline extendBatch() {
  nextExtent[lastExtent] = chain;
  used[lastExtent] = cursor;
  cellOf(chain, 0) = record;
  commit();
  adopt()
}

/* A new batch is the tail at once, but belongs to the deque only when it is linked. */
inline link() {
  if
  :: d_step { previous == NONE -> head = chain }
  :: d_step { previous != NONE -> nextBatch[previous] = chain; previous = NONE }
  fi
}

inline startBatch() {
  d_step { previous = tail; tail = chain };
  isOpen = 1;
#ifdef BUG_EARLY_LINK
  commit();
  link();
  cellOf(chain, 0) = record;
#else
  cellOf(chain, 0) = record;
  commit();
  link();
#endif
  adopt()
}

inline take() {
  acquire(poolLock);
  d_step {
    assert(freeCount > 0);
    chain = (!claimed[1] -> 1 : (!claimed[2] -> 2 : 3));
    assert(!claimed[chain] && owner[chain] == FREE);
    used[chain] = CELLS
  };
#ifdef BUG_LATE_TAG
  claimed[chain] = 1;
  owner[chain] = slot;
#else
  owner[chain] = slot;
  claimed[chain] = 1;
#endif
  freeCount--;
  poolLock = FREE
}

inline giveBack() {
  acquire(poolLock);
  claimed[chain] = 0;
  d_step { owner[chain] = FREE; used[chain] = 0; chain = NONE };
  freeCount++;
  poolLock = FREE
}

inline appendAll() {
  do
  :: d_step {
       record <= lastRecord -> acceptedBefore[record] = accepted & ~delivered;
#ifdef BUG_UNLOCKED_CLOSE_CHECK
       sawSealed = sealed
#endif
     };
     lockDeque();
     writeInPlace();
     if
     :: d_step { result == needsBatch && isOpen -> isOpen = 0 }; unlockOrHandOver(); announced = 1
     :: result != needsBatch || !isOpen -> unlockOrHandOver()
     fi;
     if
     :: result == needsExtent || result == needsBatch ->
        take();
        lockDeque();
        writeInPlace();
        if
        :: result == needsExtent -> extendBatch(); unlockOrHandOver()
        :: d_step { result == needsBatch -> isOpen = 0 }; startBatch(); unlockOrHandOver(); announced = 1
        :: else -> unlockOrHandOver(); giveBack()
        fi
     :: else
     fi;
     d_step {
       if
       :: result == stale -> refused = refused | bitOf(record)
       :: else -> accepted = accepted | bitOf(record)
       fi;
       result = 0;
       record++
     }
  :: record > lastRecord -> break
  od
}

proctype Writer(byte slot, record, lastRecord) {
  byte chain, previous;
  mtype result;
  bit sawSealed;
  { appendAll(); gone[slot] = 1 }
  unless { atomic { deaths ? eval(slot) -> dead[slot] = 1; chain = NONE; previous = NONE; result = 0; record = 0 } }
}

/* ---- The sender ---- */

bit awaited, lingering, sweeping, drained;
byte first, second, kept, at;
hidden byte extent, place, unread, found;

/* Checks a detached batch's records, and leaves its first extent in `at`. */
inline read(batch) {
  at = batch; extent = batch; unread = length[batch]; place = 0;
  do
  :: unread == 0 -> break
  :: unread > 0 && place == used[extent] -> extent = nextExtent[extent]; place = 0
  :: else ->
     found = cellOf(extent, place);
     assert(found != 0);                                /* Not torn. */
     assert(!(delivered & bitOf(found)));               /* Once. */
     assert(!(acceptedBefore[found] & ~delivered));     /* In order. */
     assert(!drained);                                  /* Not after close. */
     delivered = delivered | bitOf(found);
     acceptedBefore[found] = 0;
     place++; unread--
  od;
  batch = nextBatch[batch]
}

/* The entry is wiped, so that a later use of what it held shows as a torn record. */
inline freeExtent() {
  d_step {
    owner[at] = FREE; used[at] = 0; length[at] = 0; nextBatch[at] = NONE;
    cellOf(at, 0) = 0; cellOf(at, 1) = 0
  };
  d_step { claimed[at] = 0; extent = at; at = nextExtent[extent]; nextExtent[extent] = NONE };
  freeCount++
}

inline onBatches(list) {
  do
  :: d_step { list != kept -> read(list) };
     do
     :: atomic { at != NONE -> assert(owner[at] == BATCH); freeExtent() }
     :: else -> break
     od
  :: atomic { else -> list = NONE; kept = NONE; break }
  od
}

inline onEmptied() { d_step { drained = drained | sweeping; sweeping = 0 } }

inline collect() {
  if
  :: awaited && !requested ->
     d_step { first = handedOver; handedOver = NONE; awaited = 0 };
     onBatches(first);
     onEmptied()
  :: else
  fi
}

inline detach(all) {
  collect();
  if
  :: awaited
  :: d_step { !awaited && lock != FREE -> requested = 1; awaited = 1 }
  :: d_step { !awaited && lock == FREE -> lock = SENDER; storeToLock; first = head };
     if
     :: atomic { all || !isOpen -> emptyDeque(); lock = FREE }; onBatches(first); onEmptied()
     :: atomic { else -> kept = tail; head = tail; lingering = 1; lock = FREE }; onBatches(first)
     fi
  fi
}

/* The sender has just taken the lock. */
inline fence() {
  if
  :: d_step { head == NONE && handedOver == NONE -> lock = FREE; drained = 1 }
  :: d_step { head != NONE || handedOver != NONE -> lock = FREE; sweeping = 1 }; detach(1)
  fi
}

inline repairBatch(batch) {
  extent = batch;
  do
  :: nextBatch[extent] != NONE -> extent = nextBatch[extent]
  :: else -> break
  od;
  unread = length[extent];
  do
  :: extent != NONE ->
     unread = (unread > used[extent] -> unread - used[extent] : 0);
     owner[extent] = BATCH;
     if
     :: unread == 0 && owner[nextExtent[extent]] != BATCH -> nextExtent[extent] = NONE
     :: else
     fi;
     extent = nextExtent[extent]
  :: else -> break
  od
}

inline inherit() {
  d_step {
    first = handedOver; handedOver = NONE;
    second = (head != first -> head : NONE);
    found = (second != NONE -> second : first);
    repairBatch(found);
    awaited = 0
  };
  emptyDeque();
  d_step { lock = FREE; requested = 0 };
  onBatches(first);
  onBatches(second);
  onEmptied()
}

inline recoverFrom() {
  if
  :: lock == victim -> inherit()
  :: else
  fi;
  do
  :: d_step {
       owner[1] == victim || owner[2] == victim || owner[3] == victim ->
       at = (owner[1] == victim -> 1 : (owner[2] == victim -> 2 : 3))
     };
     freeExtent()
  :: else -> break
  od;
  if
  :: poolLock == victim ->
     freeCount = (owner[1] == FREE) + (owner[2] == FREE) + (owner[3] == FREE);
     poolLock = FREE
  :: else
  fi;
  d_step { assert(lock != victim && poolLock != victim); gone[victim] = 1; victim = 0; announced = 1 }
}

proctype Sender() {
  byte victim;
  do
  :: d_step { announced -> announced = 0 };
     collect();
     if
     :: sweeping -> detach(1)
     :: !sweeping && head != NONE && (head != tail || !isOpen) -> detach(0)
     :: else -> lingering = (head != NONE)
     fi
  :: d_step { lingering -> lingering = 0 }; detach(1)
  :: d_step { (dead[1] && !gone[1]) -> victim = 1 }; recoverFrom()
  :: d_step { (dead[2] && !gone[2]) -> victim = 2 }; recoverFrom()
  :: d_step { !sealed -> sealed = 1 };
     collect();
     if
#ifdef BUG_SKIPPED_LOCK
     :: lock == FREE && head == NONE && handedOver == NONE -> drained = 1
     :: else -> sweeping = 1; detach(1)
#else
     :: d_step { !awaited && lock == FREE -> lock = SENDER; storeToLock }; fence()
     :: awaited || lock != FREE -> sweeping = 1; detach(1)
#endif
     fi
  :: d_step {
       gone[1] && gone[2] && !announced && !lingering ->
       assert(!(accepted & ~delivered));                /* Nothing accepted is missing. */
       assert(!(refused & delivered));                  /* Nothing refused was written. */
       assert(drained == sealed);                       /* A close ends. */
       assert(lock == FREE && poolLock == FREE && !awaited);
       assert(freeCount == EXTENTS && !claimed[1] && !claimed[2] && !claimed[3]);
       assert(owner[1] == FREE && owner[2] == FREE && owner[3] == FREE)
     };
     break
  od
}

init {
  atomic { run Writer(1, 1, RECORDS - 1); run Writer(2, RECORDS, RECORDS); run Sender() };
#ifndef ARM64
  do
  :: deaths ! 1
  :: deaths ! 2
  od
#endif
}
