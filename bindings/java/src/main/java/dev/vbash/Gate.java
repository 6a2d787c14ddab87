package dev.vbash;

import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Owns a native sandbox. It lets one caller in at a time, and knows which call a cancellation is meant for. */
final class Gate {
    private static final ThreadLocal<Boolean> IS_CALLBACK_THREAD = ThreadLocal.withInitial(() -> false);

    private final long handle;
    private final ReentrantLock busy = new ReentrantLock(true);
    // These four are guarded by this object's monitor, which is never held for long.
    private Turn running;
    private boolean cancelled;
    private boolean signalled;
    private boolean closed;

    Gate(long handle) {
        this.handle = handle;
    }

    /** Notes that a script waits for this thread, which therefore must never wait for a sandbox. */
    static void markCallbackThread() {
        IS_CALLBACK_THREAD.set(true);
    }

    /** An operation that runs no script. */
    Fields call(String operation, Object... arguments) {
        return alone(() -> send(null, operation, arguments));
    }

    /** An operation that runs a script, which stopping {@code turn} or interrupting this thread ends. */
    Fields run(Turn turn, Native.Peer peer, String operation, Object... arguments) {
        return alone(() -> {
            try {
                turn.watchForInterrupt();
                start(turn);
                return send(peer, operation, arguments);
            } finally {
                turn.endWatch();
                finish();
            }
        });
    }

    synchronized void stopIfRunning(Turn turn) {
        if (turn != null && turn == running && !closed) {
            signalled = true;
            send(null, "cancel");
        }
    }

    synchronized void setCancelled(boolean value) {
        cancelled = value;
        if (value) {
            stopIfRunning(running);
        }
    }

    /** A running call is cancelled, and frees the sandbox as it returns. */
    synchronized void close() {
        closed = true;
        send(null, "close");
    }

    /** Refuses a callback that would wait for a sandbox, which may itself be waiting for that callback. */
    void refuseBlockedCallback() {
        if (IS_CALLBACK_THREAD.get() && busy.isLocked()) {
            throw refusal();
        }
    }

    private static BashException refusal() {
        return new BashException(
                BashException.INVALID_ARGUMENT, "a callback cannot use a sandbox that is running a script");
    }

    private Fields alone(Supplier<Fields> action) {
        if (busy.isHeldByCurrentThread()) {
            throw refusal();
        }
        boolean wasCallbackThread = IS_CALLBACK_THREAD.get();
        try {
            // Taking the lock is inside the try, since it can succeed and then throw StackOverflowError.
            if (!enter()) {
                throw refusal();
            }
            // Output streams are written on this thread.
            IS_CALLBACK_THREAD.set(true);
            return action.get();
        } finally {
            if (busy.isHeldByCurrentThread()) {
                busy.unlock();
            }
            IS_CALLBACK_THREAD.set(wasCallbackThread);
        }
    }

    private boolean enter() {
        if (busy.tryLock()) {
            return true;
        }
        if (IS_CALLBACK_THREAD.get()) {
            return false;
        }
        try {
            busy.lockInterruptibly();
            return true;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw Turn.cancelled();
        }
    }

    private synchronized void start(Turn turn) {
        if (!closed && (cancelled || turn.isStopped())) {
            throw Turn.cancelled();
        }
        if (signalled && !closed) {
            signalled = false;
            send(null, "resume");
        }
        running = turn;
    }

    private synchronized void finish() {
        running = null;
    }

    private Fields send(Native.Peer peer, String operation, Object... arguments) {
        return Native.call(handle, peer, "sandbox." + operation, arguments);
    }
}
