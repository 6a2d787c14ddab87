package dev.vbash;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The events that the listeners have not had yet, and the thread that hands them over.
 *
 * <p>The native library would wait for a listener without end, so it only adds to this queue.
 */
final class EventQueue {
    private static final long PATIENCE_SECONDS = 5;
    /** How long the thread waits for more, so that a steady trickle does not start one for each event. */
    private static final long LINGER_MILLIS = 100;
    /** Each kind has room of its own, so that a flood of one cannot hide another. */
    private static final long MOST_BYTES_OF_A_KIND = 16 << 20;
    private static final int BYTES_BESIDES_TEXT = 256;

    private final List<Consumer<? super Event>> listeners;
    private volatile Thread thread;
    // The rest is guarded by this object's monitor.
    private final Queue<Event> waiting = new ArrayDeque<>();
    private final Map<Class<?>, Long> bytesByKind = new HashMap<>();
    /** How many events the one notice in the queue stands for. It is 0 if there is none. */
    private long dropped;
    private long added;
    private long delivered;
    private boolean isBehind;

    EventQueue(List<Consumer<? super Event>> listeners) {
        this.listeners = List.copyOf(listeners);
    }

    boolean hasListeners() {
        return !listeners.isEmpty();
    }

    /** Each use would bring the listener more events, without end. */
    void refuseListener() {
        if (Thread.currentThread() == thread) {
            throw new BashException(BashException.INVALID_ARGUMENT, "an event listener cannot use its sandbox");
        }
    }

    synchronized void add(Event event) {
        Class<?> kind = event.action().getClass();
        if (event.action() instanceof Action.Dropped notice) {
            countDropped(event, notice.count());
        } else if (bytesByKind.getOrDefault(kind, 0L) >= MOST_BYTES_OF_A_KIND) {
            countDropped(event, 1);
        } else {
            bytesByKind.merge(kind, weigh(event), Long::sum);
            enqueue(event);
        }
    }

    /** Waits until the listeners have had the events so far, unless they are slow or this thread is interrupted. */
    void awaitDelivery() {
        if (hasListeners() && Thread.currentThread() != thread && runsOutOfPatience()) {
            Warnings.log("an event listener has held a call up for " + PATIENCE_SECONDS
                    + " seconds; calls will not wait for it until it has caught up", null);
        }
    }

    private synchronized boolean runsOutOfPatience() {
        long goal = added;
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        try {
            while (delivered < goal && !isBehind) {
                long left = deadline - System.nanoTime();
                if (left <= 0) {
                    isBehind = true;
                    return true;
                }
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        return false;
    }

    private static long weigh(Event event) {
        // The action holds the same texts as the JSON does.
        return BYTES_BESIDES_TEXT + 2L * event.json().length();
    }

    private void countDropped(Event first, long count) {
        boolean hasNotice = dropped > 0;
        dropped += count;
        if (!hasNotice) {
            enqueue(first.asDropped(count));
        }
    }

    private void enqueue(Event event) {
        waiting.add(event);
        added++;
        if (thread == null) {
            Thread started = new Thread(this::deliver, "vbash-events");
            started.setDaemon(true);
            started.start();
            // It takes no event before this monitor is free.
            thread = started;
        }
        notifyAll();
    }

    private void deliver() {
        for (Event event = next(); event != null; event = next()) {
            for (Consumer<? super Event> listener : listeners) {
                tell(listener, event);
            }
            countDelivered();
        }
    }

    private static void tell(Consumer<? super Event> listener, Event event) {
        Callbacks.prepareThreadFor(listener);
        try {
            listener.accept(event);
        } catch (Throwable thrown) {
            Warnings.log("an event listener failed", thrown);
        }
        // An interrupt that one listener left must not fail the next one's work.
        Thread.interrupted();
    }

    private synchronized void countDelivered() {
        delivered++;
        if (delivered == added) {
            isBehind = false;
        }
        notifyAll();
    }

    /** It is null once the thread is to end. */
    private synchronized Event next() {
        if (waiting.isEmpty()) {
            linger();
        }
        Event event = waiting.poll();
        if (event == null) {
            thread = null;
        } else if (event.action() instanceof Action.Dropped) {
            event = event.asDropped(dropped);
            dropped = 0;
        } else {
            bytesByKind.merge(event.action().getClass(), -weigh(event), Long::sum);
        }
        return event;
    }

    private void linger() {
        try {
            wait(LINGER_MILLIS);
        } catch (InterruptedException interrupted) {
            // The thread ends a little sooner, and the next event starts another.
        }
    }
}
