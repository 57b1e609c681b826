--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: aliases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.aliases (
    cluster text NOT NULL,
    alias text NOT NULL,
    incident text NOT NULL
);


--
-- Name: clusters; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.clusters (
    name text NOT NULL,
    watched_until double precision,
    chosen boolean DEFAULT false NOT NULL,
    watched_since double precision
);


--
-- Name: deliveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.deliveries (
    number bigint NOT NULL,
    at double precision NOT NULL,
    topic text NOT NULL,
    destination text NOT NULL,
    outcome text NOT NULL,
    detail text NOT NULL,
    target text DEFAULT ''::text NOT NULL
);


--
-- Name: deliveries_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.deliveries_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: deliveries_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.deliveries_number_seq OWNED BY public.deliveries.number;


--
-- Name: digests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.digests (
    topic text NOT NULL,
    target text NOT NULL,
    cluster text NOT NULL,
    kind text NOT NULL,
    started double precision NOT NULL,
    called_at double precision NOT NULL
);


--
-- Name: event_counts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.event_counts (
    at double precision NOT NULL,
    namespace text NOT NULL,
    seen bigint NOT NULL,
    warnings bigint NOT NULL,
    cluster text NOT NULL
);


--
-- Name: event_marks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.event_marks (
    number bigint NOT NULL,
    at double precision NOT NULL,
    marks bytea NOT NULL,
    cluster text NOT NULL
);


--
-- Name: event_marks_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.event_marks_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: event_marks_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.event_marks_number_seq OWNED BY public.event_marks.number;


--
-- Name: feeds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.feeds (
    cluster text NOT NULL,
    recording boolean NOT NULL,
    topic text DEFAULT ''::text NOT NULL,
    partition integer DEFAULT 0 NOT NULL,
    progress bytea,
    origin bytea
);


--
-- Name: firstfault_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.firstfault_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: followups; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.followups (
    incident text NOT NULL,
    hold text DEFAULT ''::text NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    silence text DEFAULT ''::text NOT NULL,
    waiting_since double precision,
    due double precision,
    came_back boolean NOT NULL,
    steps_taken integer NOT NULL
);


--
-- Name: gaps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.gaps (
    started double precision NOT NULL,
    ended double precision NOT NULL,
    cluster text NOT NULL
);


--
-- Name: handling; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.handling (
    incident text NOT NULL,
    document text NOT NULL,
    closed_at double precision,
    wrong_at double precision
);


--
-- Name: identities; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.identities (
    identity text NOT NULL,
    cluster text NOT NULL
);


--
-- Name: incidents; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.incidents (
    number bigint NOT NULL,
    id text NOT NULL,
    cluster text NOT NULL,
    api_group text NOT NULL,
    kind text NOT NULL,
    kind_lower text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    family text NOT NULL,
    pattern text NOT NULL,
    cause text NOT NULL,
    severity text NOT NULL,
    fixer text NOT NULL,
    onset double precision NOT NULL,
    opened_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    gpu_hours double precision NOT NULL,
    resolved_at double precision,
    resolution text,
    parent text,
    inventory text,
    topic text NOT NULL,
    document text NOT NULL
);


--
-- Name: incidents_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.incidents_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: incidents_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.incidents_number_seq OWNED BY public.incidents.number;


--
-- Name: leases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.leases (
    name text NOT NULL,
    holder text NOT NULL,
    until double precision NOT NULL
);


--
-- Name: messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.messages (
    topic text NOT NULL,
    sink text NOT NULL,
    destination text NOT NULL,
    marker text NOT NULL,
    fingerprint text NOT NULL,
    channel text,
    reference text,
    covers bigint NOT NULL,
    doubted_since double precision,
    written_at double precision,
    told text DEFAULT ''::text NOT NULL
);


--
-- Name: outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outbox (
    number bigint NOT NULL,
    at double precision NOT NULL,
    cluster text NOT NULL,
    incident text NOT NULL,
    topic text NOT NULL,
    kind text NOT NULL,
    note text NOT NULL,
    target text DEFAULT ''::text NOT NULL,
    due double precision DEFAULT '0'::double precision NOT NULL
);


--
-- Name: outbox_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.outbox_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: outbox_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.outbox_number_seq OWNED BY public.outbox.number;


--
-- Name: partitions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.partitions (
    topic text NOT NULL,
    partition integer NOT NULL,
    epoch bigint NOT NULL,
    "position" bigint NOT NULL
);


--
-- Name: parts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.parts (
    incident text NOT NULL,
    role text NOT NULL,
    name text NOT NULL
);


--
-- Name: placements; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.placements (
    incident text NOT NULL,
    target text NOT NULL,
    own boolean NOT NULL,
    digest text,
    severity text NOT NULL,
    at double precision NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    mentions text DEFAULT ''::text NOT NULL,
    notice text DEFAULT ''::text NOT NULL,
    trouble text DEFAULT ''::text NOT NULL
);


--
-- Name: report_posts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.report_posts (
    series text NOT NULL,
    week text NOT NULL,
    marker text NOT NULL,
    at double precision NOT NULL,
    doubted_since double precision,
    posted_at double precision
);


--
-- Name: search; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.search (
    key bigint NOT NULL,
    number bigint NOT NULL,
    namespace text NOT NULL,
    names text NOT NULL,
    terms text NOT NULL
);


--
-- Name: silences; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.silences (
    id text NOT NULL,
    matchers text NOT NULL,
    reason text NOT NULL,
    actor text NOT NULL,
    at double precision NOT NULL,
    until double precision NOT NULL,
    ended_by text DEFAULT ''::text NOT NULL
);


--
-- Name: timeline; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.timeline (
    number bigint NOT NULL,
    at double precision NOT NULL,
    incident text NOT NULL,
    kind text NOT NULL,
    note text NOT NULL,
    actor text NOT NULL,
    fingerprint text NOT NULL
);


--
-- Name: timeline_number_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.timeline_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: timeline_number_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.timeline_number_seq OWNED BY public.timeline.number;


--
-- Name: deliveries number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.deliveries ALTER COLUMN number SET DEFAULT nextval('public.deliveries_number_seq'::regclass);


--
-- Name: event_marks number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_marks ALTER COLUMN number SET DEFAULT nextval('public.event_marks_number_seq'::regclass);


--
-- Name: incidents number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents ALTER COLUMN number SET DEFAULT nextval('public.incidents_number_seq'::regclass);


--
-- Name: outbox number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox ALTER COLUMN number SET DEFAULT nextval('public.outbox_number_seq'::regclass);


--
-- Name: timeline number; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.timeline ALTER COLUMN number SET DEFAULT nextval('public.timeline_number_seq'::regclass);


--
-- Data for Name: aliases; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.aliases VALUES ('lab', '41c27d3015', '913546b35c');


--
-- Data for Name: clusters; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.clusters VALUES ('prod', 1772412508.5, false, 1772402400);
INSERT INTO public.clusters VALUES ('lab', 1772412008, false, 1772411828);


--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.deliveries VALUES (1, 1772402400, 'c35211c572', 'Slack #ml-alerts', 'listed', 'The default route. It was already broken at the first start.', '');
INSERT INTO public.deliveries VALUES (2, 1772402400, 'inventory-c35211c572', 'Slack #ml-alerts', 'posted', 'The digest that lists it.', 'slack');
INSERT INTO public.deliveries VALUES (3, 1772402640, '2ed379ba13', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (4, 1772402641, '1e5b752af3', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (5, 1772402941, '1e5b752af3', 'Slack #ml-alerts', 'replied', 'It was deleted.', 'slack');
INSERT INTO public.deliveries VALUES (6, 1772403002.25, 'de3319956d', '', 'withheld', 'Silence a908043e on namespace=sandbox, by lee until 2026-03-08 22:09 UTC: a course', '');
INSERT INTO public.deliveries VALUES (7, 1772403002.25, '294599dbed', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (8, 1772403003.25, '79b1f63ff8', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (9, 1772403303.25, '294599dbed', '', 'withheld', 'Resolved by dana.', '');
INSERT INTO public.deliveries VALUES (10, 1772403303.25, '79b1f63ff8', '', 'withheld', 'Snoozed by dana until 2026-03-02 22:15 UTC.', '');
INSERT INTO public.deliveries VALUES (11, 1772403303.25, '294599dbed', 'Slack #ml-alerts', 'replied', 'Resolved by dana.', 'slack');
INSERT INTO public.deliveries VALUES (12, 1772403364.5, 'ca76ced795', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (13, 1772403604.5, '130db13bf8', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (14, 1772403904.5, 'eacfe0da23', 'PagerDuty (pager)', 'sent', 'As firing. Route 1.', 'sink:pager');
INSERT INTO public.deliveries VALUES (15, 1772403904.5, 'eacfe0da23', 'Slack #ml-alerts', 'posted', 'Route 1.', 'slack');
INSERT INTO public.deliveries VALUES (16, 1772407744.5, 'ca76ced795', 'Slack #ml-alerts', 'replied', 'Nobody has acknowledged it in 1 h.', 'slack');
INSERT INTO public.deliveries VALUES (17, 1772407745.5, '130db13bf8', 'Slack #ml-alerts', 'replied', 'Nobody has acknowledged it in 1 h.', 'slack');
INSERT INTO public.deliveries VALUES (18, 1772407805.5, '51a52db941', 'PagerDuty (pager)', 'sent', 'As firing. Route 1.', 'sink:pager');
INSERT INTO public.deliveries VALUES (19, 1772407805.5, '51a52db941', 'Slack #ml-alerts', 'posted', 'Route 1.', 'slack');
INSERT INTO public.deliveries VALUES (20, 1772407805.5, 'ca76ced795', 'Slack #ml-alerts', 'edited', 'This is part of a larger fault: Node cpu-1 crashes pods that run elsewhere.', 'slack');
INSERT INTO public.deliveries VALUES (21, 1772407806.5, '7b07869d4b', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (22, 1772407806.75, '130db13bf8', 'Slack #ml-alerts', 'edited', 'This is part of a larger fault: Node cpu-1 crashes pods that run elsewhere.', 'slack');
INSERT INTO public.deliveries VALUES (23, 1772411708, 'b831ae02bd', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (24, 1772412008, '913546b35c', 'Slack #ml-alerts', 'posted', 'The default route.', 'slack');
INSERT INTO public.deliveries VALUES (41, 1772412387.25, 'b9d52121d3', 'Slack #ml-alerts', 'failing', 'Slack is having trouble (service_unavailable). See https://slack-status.com.', 'slack');
INSERT INTO public.deliveries VALUES (42, 1772412387.25, '7b07869d4b', 'Slack #ml-alerts', 'failing', 'Slack is having trouble (service_unavailable). See https://slack-status.com.', 'slack');
INSERT INTO public.deliveries VALUES (43, 1772412388.5, '89efacec92', 'Slack #ml-alerts', 'failing', 'Slack is having trouble (service_unavailable). See https://slack-status.com.', 'slack');


--
-- Data for Name: digests; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.digests VALUES ('inventory-c35211c572', 'slack', 'prod', 'inventory', 1772402400, 1772402400);


--
-- Data for Name: event_counts; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.event_counts VALUES (1772402400, 'vision', 7, 7, 'prod');


--
-- Data for Name: event_marks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.event_marks VALUES (1, 1772391780, '\x', 'prod');
INSERT INTO public.event_marks VALUES (2, 1772402580, '\x432ddff9f9fea7160700000000000000aecd703c9512d8720700000000000000', 'prod');


--
-- Data for Name: feeds; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.feeds VALUES ('lab', false, 'firstfault-signals', 0, '\x7b2273657373696f6e223a226669727374222c2273657175656e6365223a322c227374617274223a302c2276657273696f6e223a2262383062666533313262623038376335222c22636f6e74657874223a6e756c6c2c227265636f7264696e67223a66616c73652c22636f6d706c657465223a747275652c22656e646564223a66616c73652c22636f756e7465645f756e74696c223a302e302c2268656172645f6174223a313737323431313934382e302c226b6579223a2278792f696575785176504d4f5a7a6c375942415963566450467377366f536a7073344f5961697a586332303d222c22666f726d6572223a5b5d7d', '\x7b226b6e6f776e223a5b5d2c22776174636865645f756e74696c223a6e756c6c7d');


--
-- Data for Name: firstfault_version; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.firstfault_version VALUES ('0005');


--
-- Data for Name: followups; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.followups VALUES ('de3319956d', 'silence', 'Silence a908043e on namespace=sandbox, by lee until 2026-03-08 22:09 UTC: a course', 'a908043e', NULL, NULL, false, 0);
INSERT INTO public.followups VALUES ('294599dbed', 'resolve', 'Resolved by dana.', '', NULL, 1772489703.25, false, 0);
INSERT INTO public.followups VALUES ('79b1f63ff8', 'snooze', 'Snoozed by dana until 2026-03-02 22:15 UTC.', '', NULL, 1772489703.25, false, 0);
INSERT INTO public.followups VALUES ('b831ae02bd', '', '', '', 1772411708, 1772415308, false, 0);


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.gaps VALUES (1772404144.5, 1772407744.5, 'prod');
INSERT INTO public.gaps VALUES (1772411828, 1772412008, 'prod');


--
-- Data for Name: handling; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.handling VALUES ('2ed379ba13', '{"acknowledged":{"by":"dana","at":1772402941.0,"until":null,"about":"","note":"Raising the limit."}}', NULL, NULL);
INSERT INTO public.handling VALUES ('1e5b752af3', '{"wrong":{"by":"dana","at":1772402941.0,"until":null,"about":"image-not-found","note":"The mirror was behind."}}', NULL, 1772402941);
INSERT INTO public.handling VALUES ('79b1f63ff8', '{"snoozed":{"by":"dana","at":1772403303.25,"until":1772489703.25,"about":"","note":""}}', NULL, NULL);
INSERT INTO public.handling VALUES ('294599dbed', '{"resolved":{"by":"dana","at":1772403303.25,"until":1772489703.25,"about":"image-pull","note":""}}', 1772403303.25, NULL);


--
-- Data for Name: identities; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.identities VALUES ('uid:5d0c6f0e', 'prod');
INSERT INTO public.identities VALUES ('server:https://prod.example', 'prod');


--
-- Data for Name: incidents; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.incidents VALUES (1, 'c35211c572', 'prod', '', 'Pod', 'pod', 'ml', 'legacy', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772316000, 1772402400, 1772402400, 0, NULL, NULL, NULL, 'inventory-c35211c572', 'inventory-c35211c572', '{"id":"c35211c572","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"legacy"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772316000.0,"opened_at":1772402400.0,"updated_at":1772402400.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/legacy:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/legacy:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod legacy -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/legacy ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"legacy"},"depth":0,"failing":true}],"pods":["legacy"],"nodes":["gpu-1"],"images":["registry.example/ml/legacy:v2"],"revision":"36aec2ed","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (3, '1e5b752af3', 'prod', '', 'Pod', 'pod', 'ml', 'etl', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772402580, 1772402630, 1772402941, 0, 1772402941, 'deleted', NULL, NULL, '1e5b752af3', '{"id":"1e5b752af3","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"etl"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772402580.0,"opened_at":1772402630.0,"updated_at":1772402941.0,"resolved_at":1772402941.0,"resolution":"deleted","title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/etl:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/etl:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod etl -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/etl ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"etl"},"depth":0,"failing":true}],"pods":["etl"],"nodes":["gpu-1"],"images":["registry.example/ml/etl:v2"],"revision":"936c821d","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (4, '294599dbed', 'prod', '', 'Pod', 'pod', 'ml', 'closed', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772402942, 1772402992, 1772402992, 0, NULL, NULL, NULL, NULL, '294599dbed', '{"id":"294599dbed","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"closed"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772402942.0,"opened_at":1772402992.0,"updated_at":1772402992.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/closed:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/closed:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod closed -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/closed ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"closed"},"depth":0,"failing":true}],"pods":["closed"],"nodes":["gpu-1"],"images":["registry.example/ml/closed:v2"],"revision":"1093f29a","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (5, '79b1f63ff8', 'prod', '', 'Pod', 'pod', 'ml', 'snoozed', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772402942, 1772402992, 1772402992, 0, NULL, NULL, NULL, NULL, '79b1f63ff8', '{"id":"79b1f63ff8","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"snoozed"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772402942.0,"opened_at":1772402992.0,"updated_at":1772402992.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/snoozed:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/snoozed:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod snoozed -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/snoozed ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"snoozed"},"depth":0,"failing":true}],"pods":["snoozed"],"nodes":["gpu-1"],"images":["registry.example/ml/snoozed:v2"],"revision":"0613beb0","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (6, 'de3319956d', 'prod', '', 'Pod', 'pod', 'sandbox', 'homework', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772402942, 1772402992, 1772402992, 0, NULL, NULL, NULL, NULL, 'de3319956d', '{"id":"de3319956d","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"sandbox","name":"homework"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772402942.0,"opened_at":1772402992.0,"updated_at":1772402992.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/homework:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/homework:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod homework -n sandbox","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/homework ''main=<IMAGE>'' -n sandbox","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"sandbox","name":"homework"},"depth":0,"failing":true}],"pods":["homework"],"nodes":["gpu-1"],"images":["registry.example/ml/homework:v2"],"revision":"5480c061","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (9, 'eacfe0da23', 'prod', '', 'Node', 'node', '', 'cpu-2', '', 'node', 'node-not-ready', 'critical', 'platform', 1772403784, 1772403849, 1772403849, 0, NULL, NULL, NULL, NULL, 'eacfe0da23', '{"id":"eacfe0da23","cluster":"prod","subject":{"group":"","kind":"Node","namespace":"","name":"cpu-2"},"pattern":"node","cause":"node-not-ready","severity":"critical","fixer":"platform","onset":1772403784.0,"opened_at":1772403849.0,"updated_at":1772403849.0,"resolved_at":null,"resolution":null,"title":"is not ready","summary":"The kubelet stopped reporting. That affects 1 workload.","explanation":"The machine, its kubelet or its network is down. Its pods may still say Running. Kubernetes replaces them after five minutes, except those of a StatefulSet.","evidence":["Ready is Unknown: Kubelet stopped posting"],"log":"","commands":[{"command":"kubectl --context=prod describe node cpu-2","why":"See the node''s conditions, load and Events","mutates":false},{"command":"kubectl --context=prod get pods --all-namespaces --field-selector=spec.nodeName=cpu-2","why":"See what runs on it","mutates":false},{"command":"kubectl --context=prod taint node cpu-2 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute","why":"Release its pods and disks. Only once it is powered off, or data may be corrupted","mutates":true}],"affected":[{"group":"apps","kind":"StatefulSet","namespace":"ml","name":"db"}],"parent":null,"failed_at":null,"critical_since":1772403849.0,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Node","namespace":"","name":"cpu-2"},"depth":0,"failing":true}],"pods":["db-0"],"nodes":["cpu-2"],"images":["repo/app:1"],"revision":"","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (10, '51a52db941', 'prod', '', 'Node', 'node', '', 'cpu-1', '', 'node', 'node-specific', 'critical', 'platform', 1772402984, 1772407749.5, 1772407749.5, 0, NULL, NULL, NULL, NULL, '51a52db941', '{"id":"51a52db941","cluster":"prod","subject":{"group":"","kind":"Node","namespace":"","name":"cpu-1"},"pattern":"node","cause":"node-specific","severity":"critical","fixer":"platform","onset":1772402984.0,"opened_at":1772407749.5,"updated_at":1772407749.5,"resolved_at":null,"resolution":null,"title":"crashes pods that run elsewhere","summary":"Pods of 2 workloads exit with 132 (SIGILL) on cpu-1. repo/app:1 runs on gpu-1.","explanation":"The fault is in the node, not in the workloads, so restarting them there will not help.","evidence":["132 is an illegal instruction: this node''s CPU probably lacks AVX.","Failing here: repo/app:1."],"log":"","commands":[{"command":"kubectl --context=prod get pods --all-namespaces --field-selector=spec.nodeName=cpu-1","why":"See what runs on it","mutates":false},{"command":"kubectl --context=prod describe node cpu-1","why":"See the node''s conditions, load and Events","mutates":false},{"command":"kubectl --context=prod debug node/cpu-1 -it --image=busybox -- grep -c avx /proc/cpuinfo","why":"Check the CPU, where 0 means no AVX; leaves a debug pod behind","mutates":true},{"command":"kubectl --context=prod cordon cpu-1","why":"Keep new pods off it; takes its capacity away","mutates":true}],"affected":[{"group":"apps","kind":"Deployment","namespace":"ml","name":"api"},{"group":"apps","kind":"Deployment","namespace":"ml","name":"ranker"}],"parent":null,"failed_at":null,"critical_since":1772407749.5,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Node","namespace":"","name":"cpu-1"},"depth":0,"failing":true}],"pods":["api-x","ranker-x"],"nodes":["cpu-1"],"images":["repo/app:1"],"revision":"","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (7, 'ca76ced795', 'prod', 'apps', 'Deployment', 'deployment', 'ml', 'api', '', 'crash-loop', 'illegal-instruction', 'critical', 'owner', 1772402984, 1772403309.5, 1772407749.5, 0, NULL, NULL, '51a52db941', NULL, 'ca76ced795', '{"id":"ca76ced795","cluster":"prod","subject":{"group":"apps","kind":"Deployment","namespace":"ml","name":"api"},"pattern":"crash-loop","cause":"illegal-instruction","severity":"critical","fixer":"owner","onset":1772402984.0,"opened_at":1772403309.5,"updated_at":1772407749.5,"resolved_at":null,"resolution":null,"title":"hits an illegal instruction","summary":"Container main exits with 132 (SIGILL). No replica is ready.","explanation":"132 means that the program used an instruction that this CPU lacks, most often AVX. Restarting will not help: use another node or another build.","evidence":["Its last run lasted 2 s.","It has restarted 5 times.","Seen in pod api-x on cpu-1."],"log":"","commands":[{"command":"kubectl --context=prod get pods -l app=api -o wide -n ml","why":"See all its pods and their nodes","mutates":false},{"command":"kubectl --context=prod logs api-x -c main --previous --tail=100 -n ml","why":"Read the failing container''s output","mutates":false},{"command":"kubectl --context=prod describe pod api-x -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod debug node/cpu-1 -it --image=busybox -- grep -c avx /proc/cpuinfo","why":"Check the CPU, where 0 means no AVX; leaves a debug pod behind","mutates":true}],"affected":[],"parent":"51a52db941","failed_at":null,"critical_since":1772403309.5,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"apps","kind":"Deployment","namespace":"ml","name":"api"},"depth":0,"failing":false},{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"api-x"},"depth":1,"failing":true}],"pods":["api-x"],"nodes":["cpu-1"],"images":["repo/app:1"],"revision":"9b14d97a","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (8, '130db13bf8', 'prod', 'apps', 'Deployment', 'deployment', 'ml', 'ranker', '', 'crash-loop', 'illegal-instruction', 'critical', 'owner', 1772403224, 1772403549.5, 1772407749.5, 0, NULL, NULL, '51a52db941', NULL, '130db13bf8', '{"id":"130db13bf8","cluster":"prod","subject":{"group":"apps","kind":"Deployment","namespace":"ml","name":"ranker"},"pattern":"crash-loop","cause":"illegal-instruction","severity":"critical","fixer":"owner","onset":1772403224.0,"opened_at":1772403549.5,"updated_at":1772407749.5,"resolved_at":null,"resolution":null,"title":"hits an illegal instruction","summary":"Container main exits with 132 (SIGILL). No replica is ready.","explanation":"132 means that the program used an instruction that this CPU lacks, most often AVX. Restarting will not help: use another node or another build.","evidence":["Its last run lasted 2 s.","It has restarted 5 times.","Seen in pod ranker-x on cpu-1."],"log":"","commands":[{"command":"kubectl --context=prod get pods -l app=ranker -o wide -n ml","why":"See all its pods and their nodes","mutates":false},{"command":"kubectl --context=prod logs ranker-x -c main --previous --tail=100 -n ml","why":"Read the failing container''s output","mutates":false},{"command":"kubectl --context=prod describe pod ranker-x -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod debug node/cpu-1 -it --image=busybox -- grep -c avx /proc/cpuinfo","why":"Check the CPU, where 0 means no AVX; leaves a debug pod behind","mutates":true}],"affected":[],"parent":"51a52db941","failed_at":null,"critical_since":1772403549.5,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"apps","kind":"Deployment","namespace":"ml","name":"ranker"},"depth":0,"failing":false},{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"ranker-x"},"depth":1,"failing":true}],"pods":["ranker-x"],"nodes":["cpu-1"],"images":["repo/app:1"],"revision":"9b14d97a","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (2, '2ed379ba13', 'prod', 'kubeflow.org', 'TFJob', 'tfjob', 'vision', 'mnist', 'training', 'crash-loop', 'oom-killed', 'warning', 'owner', 1772402580, 1772402585, 1772407804.5, 2.9025, NULL, NULL, NULL, NULL, '2ed379ba13', '{"id":"2ed379ba13","cluster":"prod","subject":{"group":"kubeflow.org","kind":"TFJob","namespace":"vision","name":"mnist"},"pattern":"crash-loop","cause":"oom-killed","severity":"warning","fixer":"owner","onset":1772402580.0,"opened_at":1772402585.0,"updated_at":1772407804.5,"resolved_at":null,"resolution":null,"title":"runs out of memory","summary":"Container main is OOM-killed. It has no memory limit, so the node ran out.","explanation":"The kernel killed it for using too much memory. Raise the limit, or use less: a smaller batch, fewer workers.","evidence":["Its last run lasted 2 s.","It has restarted 5 times.","Seen in pod mnist-worker-0 on gpu-1."],"log":"époque 3: 50% \\ ''loss''\nKilled","commands":[{"command":"kubectl --context=prod logs mnist-worker-0 -c main --previous --tail=100 -n vision","why":"Read the failing container''s output","mutates":false},{"command":"kubectl --context=prod describe pod mnist-worker-0 -n vision","why":"See the pod''s state and Events","mutates":false}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"training","labels":{"team":"vision"},"tree":[{"ref":{"group":"kubeflow.org","kind":"TFJob","namespace":"vision","name":"mnist"},"depth":0,"failing":false},{"ref":{"group":"","kind":"Pod","namespace":"vision","name":"mnist-worker-0"},"depth":1,"failing":true}],"pods":["mnist-worker-0"],"nodes":["gpu-1"],"images":["registry.example/ml/trainer:v1"],"revision":"6f8f0395","gpus":2.0,"gpu_hours":2.9025,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (12, 'b831ae02bd', 'prod', 'apps', 'Deployment', 'deployment', 'ml', 'gateway', '', 'image-pull', 'image-not-found', 'critical', 'owner', 1772411648, 1772411698, 1772411698, 0, NULL, NULL, NULL, NULL, 'b831ae02bd', '{"id":"b831ae02bd","cluster":"prod","subject":{"group":"apps","kind":"Deployment","namespace":"ml","name":"gateway"},"pattern":"image-pull","cause":"image-not-found","severity":"critical","fixer":"owner","onset":1772411648.0,"opened_at":1772411698.0,"updated_at":1772411698.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/gateway-x:v2: the registry has no such image or tag. No replica is ready.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/gateway-x:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod gateway-x -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image deployments.apps/gateway ''main=<IMAGE>'' -n ml","why":"Use another image; replaces the pods","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":1772411698.0,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"apps","kind":"Deployment","namespace":"ml","name":"gateway"},"depth":0,"failing":false},{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"gateway-x"},"depth":1,"failing":true}],"pods":["gateway-x"],"nodes":["gpu-1"],"images":["registry.example/ml/gateway-x:v2"],"revision":"724bf7ab","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (13, '913546b35c', 'lab', '', 'Pod', 'pod', 'ml', 'notebook', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772411948, 1772411878, 1772412013, 0, NULL, NULL, NULL, NULL, '913546b35c', '{"id":"913546b35c","cluster":"lab","subject":{"group":"","kind":"Pod","namespace":"ml","name":"notebook"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772411948.0,"opened_at":1772411878.0,"updated_at":1772412013.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/notebook:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/notebook:v2: not found"],"log":"","commands":[{"command":"kubectl describe pod notebook -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl set image pod/notebook ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"notebook"},"depth":0,"failing":true}],"pods":["notebook"],"nodes":["gpu-1"],"images":["registry.example/ml/notebook:v2"],"revision":"c12b6989","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (14, 'b9d52121d3', 'prod', '', 'Pod', 'pod', 'ml', 'in-doubt', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772412008, 1772412058, 1772412058, 0, NULL, NULL, NULL, NULL, 'b9d52121d3', '{"id":"b9d52121d3","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"in-doubt"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772412008.0,"opened_at":1772412058.0,"updated_at":1772412058.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/in-doubt:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/in-doubt:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod in-doubt -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/in-doubt ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"in-doubt"},"depth":0,"failing":true}],"pods":["in-doubt"],"nodes":["gpu-1"],"images":["registry.example/ml/in-doubt:v2"],"revision":"3b030bd5","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (15, '89efacec92', 'prod', '', 'Pod', 'pod', 'ml', 'unsent', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772412134, 1772412184, 1772412184, 0, NULL, NULL, NULL, NULL, '89efacec92', '{"id":"89efacec92","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"unsent"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772412134.0,"opened_at":1772412184.0,"updated_at":1772412184.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/unsent:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/unsent:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod unsent -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/unsent ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"unsent"},"depth":0,"failing":true}],"pods":["unsent"],"nodes":["gpu-1"],"images":["registry.example/ml/unsent:v2"],"revision":"0413dfb6","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (16, 'f15eafc96f', 'prod', '', 'Pod', 'pod', 'ml', 'unrouted', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772412388, 1772412438, 1772412438, 0, NULL, NULL, NULL, NULL, 'f15eafc96f', '{"id":"f15eafc96f","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"unrouted"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772412388.0,"opened_at":1772412438.0,"updated_at":1772412438.0,"resolved_at":null,"resolution":null,"title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/unrouted:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/unrouted:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod unrouted -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/unrouted ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"unrouted"},"depth":0,"failing":true}],"pods":["unrouted"],"nodes":["gpu-1"],"images":["registry.example/ml/unrouted:v2"],"revision":"e3fbe767","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');
INSERT INTO public.incidents VALUES (11, '7b07869d4b', 'prod', '', 'Pod', 'pod', 'ml', 'mended', '', 'image-pull', 'image-not-found', 'warning', 'owner', 1772407745, 1772407795, 1772412254, 0, 1772412254, 'recovered', NULL, NULL, '7b07869d4b', '{"id":"7b07869d4b","cluster":"prod","subject":{"group":"","kind":"Pod","namespace":"ml","name":"mended"},"pattern":"image-pull","cause":"image-not-found","severity":"warning","fixer":"owner","onset":1772407745.0,"opened_at":1772407795.0,"updated_at":1772412254.0,"resolved_at":1772412254.0,"resolution":"recovered","title":"names an image that does not exist","summary":"Cannot pull registry.example/ml/mended:v2: the registry has no such image or tag.","explanation":"Check the name and tag for a typo, and that the image was pushed.","evidence":["registry.example/ml/mended:v2: not found"],"log":"","commands":[{"command":"kubectl --context=prod describe pod mended -n ml","why":"See the pod''s state and Events","mutates":false},{"command":"kubectl --context=prod set image pod/mended ''main=<IMAGE>'' -n ml","why":"Use another image in this one pod; new pods get the old","mutates":true}],"affected":[],"parent":null,"failed_at":null,"critical_since":null,"earlier_causes":[],"out_of_sight":[],"reopenings":0,"family":"","labels":{},"tree":[{"ref":{"group":"","kind":"Pod","namespace":"ml","name":"mended"},"depth":0,"failing":true}],"pods":["mended"],"nodes":["gpu-1"],"images":["registry.example/ml/mended:v2"],"revision":"d194a78c","gpus":0.0,"gpu_hours":0.0,"contact":{},"contact_sources":{},"bare":{}}');


--
-- Data for Name: leases; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.leases VALUES ('the messages of lab', '0185c2e6603449c9bec3ff3ba1671cd0', 1798218620.491153);


--
-- Data for Name: messages; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.messages VALUES ('inventory-c35211c572', 'slack', 'Slack #ml-alerts', '3a8b2345fe09477c8147121e5c39f4dc', '89ccabc8fb7e58e5', 'C0123456789', '1772402400.000000', 3, NULL, 1772402400, '');
INSERT INTO public.messages VALUES ('130db13bf8', 'slack', 'Slack #ml-alerts', 'c210533a8f244776b16b804059c6c099', '17bce0a81f12b9d7', 'C0123456789', '1772403604.500000', 43, NULL, 1772407806.75, 'open');
INSERT INTO public.messages VALUES ('1e5b752af3', 'slack', 'Slack #ml-alerts', '743f4cdef6ec49afb3d0647a78bfc80d', '9abf241cb182615b', 'C0123456789', '1772402641.000000', 12, NULL, 1772402941, 'resolved');
INSERT INTO public.messages VALUES ('2ed379ba13', 'slack', 'Slack #ml-alerts', '04000033bafb4430b546abde28cc7873', '25ffe9cee8c7689f', 'C0123456789', '1772402640.000000', 6, NULL, 1772407808, 'open');
INSERT INTO public.messages VALUES ('294599dbed', 'slack', 'Slack #ml-alerts', 'c9d2eae10fcb48468d90ce2caf4cad3b', 'd0fee6ffb20b4d8d', 'C0123456789', '1772403002.250000', 24, NULL, 1772403303.25, 'resolved');
INSERT INTO public.messages VALUES ('b831ae02bd', 'slack', 'Slack #ml-alerts', 'e98bbb987a8245d68cf6aee9f375e22f', '20435777f0697f0c', 'C0123456789', '1772411708.000000', 64, NULL, 1772411708, 'open');
INSERT INTO public.messages VALUES ('79b1f63ff8', 'slack', 'Slack #ml-alerts', '6998c52b902943ce9d3aaa89b8fa3cd7', '7f64bb3bb157118a', 'C0123456789', '1772403003.250000', 21, NULL, 1772403304.5, 'open');
INSERT INTO public.messages VALUES ('eacfe0da23', 'sink:pager', 'PagerDuty (pager)', '7f87581838d142d0ac4dca79d14d50c7', 'f6e1eea8cbdc4fe0dea4694b62e80581', '', '', 31, NULL, 1772403904.5, 'firing critical');
INSERT INTO public.messages VALUES ('eacfe0da23', 'slack', 'Slack #ml-alerts', 'd32cebad2a47443cbca28c87436a3279', 'd71741e22279923a', 'C0123456789', '1772403904.500000', 32, NULL, 1772403904.5, 'open');
INSERT INTO public.messages VALUES ('913546b35c', 'slack', 'Slack #ml-alerts', 'b497d580f4fc44ceb5a8c5e721b8491f', 'e045a4b8560a954b', 'C0123456789', '1772412008.000000', 68, NULL, 1772412008, 'open');
INSERT INTO public.messages VALUES ('b9d52121d3', 'slack', 'Slack #ml-alerts', 'ee8d07f488f14295b4812cfe9f90481b', '963c3fa36d664059', NULL, NULL, 70, 1772412068, NULL, 'open');
INSERT INTO public.messages VALUES ('51a52db941', 'sink:pager', 'PagerDuty (pager)', '8bfb302771e94794afd263d5f883f976', '9641011b906ded83605f938d64877b63', '', '', 57, NULL, 1772407805.5, 'firing critical');
INSERT INTO public.messages VALUES ('51a52db941', 'slack', 'Slack #ml-alerts', 'e6048100f25f41a38024abb0fb831a7a', 'd663ebb6349bdef9', 'C0123456789', '1772407805.500000', 58, NULL, 1772407805.5, 'open');
INSERT INTO public.messages VALUES ('89efacec92', 'slack', 'Slack #ml-alerts', '6887b6d1df7f42ea8191df5af1ae6385', '248012ba7d45695f', NULL, NULL, 72, 1772412194, NULL, 'open');
INSERT INTO public.messages VALUES ('ca76ced795', 'slack', 'Slack #ml-alerts', 'd85cf70506234e66b2cb9620d42f50bc', 'b2cc9738a11f12f0', 'C0123456789', '1772403364.500000', 42, NULL, 1772407805.5, 'open');
INSERT INTO public.messages VALUES ('7b07869d4b', 'slack', 'Slack #ml-alerts', '7dc13e8202324d5ba5645f5a98efc42e', '', 'C0123456789', '1772407806.500000', 60, NULL, 1772407806.5, 'open');


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.outbox VALUES (70, 1772412068, 'prod', 'b9d52121d3', 'b9d52121d3', 'opened', '', 'slack', 0);
INSERT INTO public.outbox VALUES (72, 1772412194, 'prod', '89efacec92', '89efacec92', 'opened', '', 'slack', 0);
INSERT INTO public.outbox VALUES (74, 1772412254, 'prod', '7b07869d4b', '7b07869d4b', 'resolved', 'It has recovered and stayed healthy.', 'slack', 0);
INSERT INTO public.outbox VALUES (75, 1772412438, 'prod', 'f15eafc96f', 'f15eafc96f', 'opened', 'Cannot pull registry.example/ml/unrouted:v2: the registry has no such image or tag.', '', 0);


--
-- Data for Name: partitions; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.partitions VALUES ('firstfault-signals', 0, 1, 3);


--
-- Data for Name: parts; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.parts VALUES ('c35211c572', 'part', 'legacy');
INSERT INTO public.parts VALUES ('c35211c572', 'image', 'registry.example/ml/legacy:v2');
INSERT INTO public.parts VALUES ('c35211c572', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('2ed379ba13', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('2ed379ba13', 'image', 'registry.example/ml/trainer:v1');
INSERT INTO public.parts VALUES ('2ed379ba13', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('2ed379ba13', 'part', 'mnist');
INSERT INTO public.parts VALUES ('2ed379ba13', 'part', 'mnist-worker-0');
INSERT INTO public.parts VALUES ('1e5b752af3', 'image', 'registry.example/ml/etl:v2');
INSERT INTO public.parts VALUES ('1e5b752af3', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('1e5b752af3', 'part', 'etl');
INSERT INTO public.parts VALUES ('294599dbed', 'part', 'closed');
INSERT INTO public.parts VALUES ('294599dbed', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('294599dbed', 'image', 'registry.example/ml/closed:v2');
INSERT INTO public.parts VALUES ('79b1f63ff8', 'image', 'registry.example/ml/snoozed:v2');
INSERT INTO public.parts VALUES ('79b1f63ff8', 'part', 'snoozed');
INSERT INTO public.parts VALUES ('79b1f63ff8', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('de3319956d', 'part', 'homework');
INSERT INTO public.parts VALUES ('de3319956d', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('de3319956d', 'image', 'registry.example/ml/homework:v2');
INSERT INTO public.parts VALUES ('ca76ced795', 'part', 'api-x');
INSERT INTO public.parts VALUES ('ca76ced795', 'part', 'api');
INSERT INTO public.parts VALUES ('ca76ced795', 'image', 'repo/app:1');
INSERT INTO public.parts VALUES ('ca76ced795', 'node', 'cpu-1');
INSERT INTO public.parts VALUES ('ca76ced795', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('130db13bf8', 'part', 'ranker');
INSERT INTO public.parts VALUES ('130db13bf8', 'part', 'ranker-x');
INSERT INTO public.parts VALUES ('130db13bf8', 'node', 'cpu-1');
INSERT INTO public.parts VALUES ('130db13bf8', 'image', 'repo/app:1');
INSERT INTO public.parts VALUES ('130db13bf8', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('eacfe0da23', 'node', 'cpu-2');
INSERT INTO public.parts VALUES ('eacfe0da23', 'part', 'db');
INSERT INTO public.parts VALUES ('eacfe0da23', 'image', 'repo/app:1');
INSERT INTO public.parts VALUES ('eacfe0da23', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('eacfe0da23', 'part', 'cpu-2');
INSERT INTO public.parts VALUES ('eacfe0da23', 'part', 'db-0');
INSERT INTO public.parts VALUES ('eacfe0da23', 'namespace', 'ml');
INSERT INTO public.parts VALUES ('eacfe0da23', 'kind', 'StatefulSet');
INSERT INTO public.parts VALUES ('51a52db941', 'part', 'api');
INSERT INTO public.parts VALUES ('51a52db941', 'node', 'cpu-1');
INSERT INTO public.parts VALUES ('51a52db941', 'image', 'repo/app:1');
INSERT INTO public.parts VALUES ('51a52db941', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('51a52db941', 'kind', 'Deployment');
INSERT INTO public.parts VALUES ('51a52db941', 'part', 'api-x');
INSERT INTO public.parts VALUES ('51a52db941', 'part', 'cpu-1');
INSERT INTO public.parts VALUES ('51a52db941', 'part', 'ranker');
INSERT INTO public.parts VALUES ('51a52db941', 'namespace', 'ml');
INSERT INTO public.parts VALUES ('51a52db941', 'part', 'ranker-x');
INSERT INTO public.parts VALUES ('7b07869d4b', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('7b07869d4b', 'part', 'mended');
INSERT INTO public.parts VALUES ('7b07869d4b', 'image', 'registry.example/ml/mended:v2');
INSERT INTO public.parts VALUES ('b831ae02bd', 'part', 'gateway');
INSERT INTO public.parts VALUES ('b831ae02bd', 'image', 'registry.example/ml/gateway-x:v2');
INSERT INTO public.parts VALUES ('b831ae02bd', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('b831ae02bd', 'part', 'gateway-x');
INSERT INTO public.parts VALUES ('b831ae02bd', 'kind', 'Pod');
INSERT INTO public.parts VALUES ('913546b35c', 'image', 'registry.example/ml/notebook:v2');
INSERT INTO public.parts VALUES ('913546b35c', 'part', 'notebook');
INSERT INTO public.parts VALUES ('913546b35c', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('b9d52121d3', 'part', 'in-doubt');
INSERT INTO public.parts VALUES ('b9d52121d3', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('b9d52121d3', 'image', 'registry.example/ml/in-doubt:v2');
INSERT INTO public.parts VALUES ('89efacec92', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('89efacec92', 'part', 'unsent');
INSERT INTO public.parts VALUES ('89efacec92', 'image', 'registry.example/ml/unsent:v2');
INSERT INTO public.parts VALUES ('f15eafc96f', 'part', 'unrouted');
INSERT INTO public.parts VALUES ('f15eafc96f', 'node', 'gpu-1');
INSERT INTO public.parts VALUES ('f15eafc96f', 'image', 'registry.example/ml/unrouted:v2');


--
-- Data for Name: placements; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.placements VALUES ('c35211c572', 'slack', false, 'inventory-c35211c572', 'warning', 1772402400, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('2ed379ba13', 'slack', true, NULL, 'warning', 1772402640, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('1e5b752af3', 'slack', true, NULL, 'warning', 1772402640, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('294599dbed', 'slack', true, NULL, 'warning', 1772403002.25, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('79b1f63ff8', 'slack', true, NULL, 'warning', 1772403002.25, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('ca76ced795', 'slack', true, NULL, 'critical', 1772403364.5, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('130db13bf8', 'slack', true, NULL, 'critical', 1772403604.5, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('eacfe0da23', 'sink:pager', true, NULL, 'critical', 1772403904.5, 'Route 1.', '', '', '');
INSERT INTO public.placements VALUES ('eacfe0da23', 'slack', true, NULL, 'critical', 1772403904.5, 'Route 1.', '', '', '');
INSERT INTO public.placements VALUES ('51a52db941', 'sink:pager', true, NULL, 'critical', 1772407805.5, 'Route 1.', '', '', '');
INSERT INTO public.placements VALUES ('51a52db941', 'slack', true, NULL, 'critical', 1772407805.5, 'Route 1.', '', '', '');
INSERT INTO public.placements VALUES ('7b07869d4b', 'slack', true, NULL, 'warning', 1772407805.5, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('b831ae02bd', 'slack', true, NULL, 'critical', 1772411708, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('913546b35c', 'slack', true, NULL, 'warning', 1772412008, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('b9d52121d3', 'slack', true, NULL, 'warning', 1772412068, 'The default route.', '', '', '');
INSERT INTO public.placements VALUES ('89efacec92', 'slack', true, NULL, 'warning', 1772412194, 'The default route.', '', '', '');


--
-- Data for Name: report_posts; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.report_posts VALUES ('["Slack #ml-alerts", null, null]', '2026-W09', '43c1cead624e42559865737ee0449530', 1772411648, NULL, 1772411648);


--
-- Data for Name: search; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.search VALUES (3716997237964800001, 1, 'ml', ' pa:legacy na:ml im:registry.example/ml/legacy:v2 im:legacy:v2 im:registry.example/ml/legacy im:legacy no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a b74d735e9a54 8519bd93fb05 ffde3715e702 b79b00eebc96 771724d8eb17 8b7ade1e5902 3c1cae89062d c97703d46599 pod ml image not found names an that does exist cannot pull registry example legacy v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3716997720309760003, 3, 'ml', ' pa:etl na:ml im:registry.example/ml/etl:v2 im:etl:v2 im:registry.example/ml/etl im:etl no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a 9f442abc6080 8519bd93fb05 ffde3715e702 650aa81bbaa3 6ae1a3511909 d0dc3b9e5b67 9c19124e7b44 c97703d46599 pod ml image not found names an that does exist cannot pull registry example etl v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3716998479478784004, 4, 'ml', ' pa:closed na:ml im:registry.example/ml/closed:v2 im:closed:v2 im:registry.example/ml/closed im:closed no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a 8f359ce72d36 8519bd93fb05 ffde3715e702 ab990e812d76 013575ea87dd 0120b02fcebd 0cf4b16ec01d c97703d46599 pod ml image not found names an that does exist cannot pull registry example closed v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3716998479478784005, 5, 'ml', ' pa:snoozed na:ml im:registry.example/ml/snoozed:v2 im:snoozed:v2 im:registry.example/ml/snoozed im:snoozed no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a 39d0a09a73b7 8519bd93fb05 ffde3715e702 566e700c9782 bb309decd1f5 6a4eb207e705 b224d310d8e1 c97703d46599 pod ml image not found names an that does exist cannot pull registry example snoozed v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3716998479478784006, 6, 'sandbox', ' pa:homework na:sandbox im:registry.example/ml/homework:v2 im:homework:v2 im:registry.example/ml/homework im:homework no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 babfc7426990 d51f0374324a 45d6f860da56 8519bd93fb05 5b9b3aa8ca62 c4b552f49e35 ba9084661c2a bf9395f3fc44 c62745c82fe2 c97703d46599 pod sandbox image not found names an that does exist cannot pull registry example ml homework v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3717000276738048009, 9, '', ' pa:cpu-2 na: im:repo/app:1 im:app:1 im:repo/app im:app na:ml no:cpu-2 pa:db pa:db-0 ', ' dad7b9454302 5043c101962f ff63d933ea04 b56b338541a4 dcba83922236 144a9c272a81 c01ebd26fba4 fc6839af2f65 0680e1e8f641 8ce577b87700 35e349a3b8f1 fb4cceead5bc 497c0703dc16 bd366bd10138 8519bd93fb05 f8423fbf6795 ffde3715e702 bf0a7430fe66 86609c420bc6 8bdf4f7c2560 node not ready is the kubelet stopped reporting that affects 1 workload unknown posting cpu 2 repo app pod statefulset ml db 0 ');
INSERT INTO public.search VALUES (3716997625937920002, 2, 'vision', ' pa:mnist na:vision im:registry.example/ml/trainer:v1 im:trainer:v1 im:registry.example/ml/trainer im:trainer no:gpu-1 pa:mnist-worker-0 ', ' dad7b9454302 227c052cd6ee fab5ad22e829 083b790dd01f 4841c7174447 2d4e9fb58061 c560fc48ea54 7438b61518ca a4031406178e df8663edb865 a5937bb22a00 be2f99201ec4 e46795371566 25ea897e90be 8519bd93fb05 c97703d46599 0cbfe14440fc tfjob vision oom killed runs out of memory container main is it has no limit so the node ran its last run lasted 2 s restarted 5 times seen in pod mnist worker 0 on gpu 1 époque 3 50 loss registry example ml trainer v1 ');
INSERT INTO public.search VALUES (3717008456679424010, 10, '', ' pa:cpu-1 na: im:repo/app:1 im:app:1 im:repo/app im:app na:ml no:cpu-1 pa:api pa:api-x pa:ranker pa:ranker-x ', ' dad7b9454302 5043c101962f 7b606a3e1222 b56b338541a4 dcba83922236 144a9c272a81 c01ebd26fba4 2257b6eee0b8 0680e1e8f641 8ce577b87700 35e349a3b8f1 fb4cceead5bc 497c0703dc16 bd366bd10138 77ad95e8343b 8519bd93fb05 ffde3715e702 7f46f83adb25 f8176c08c32c 9b0d1e7882f8 2c342e0ec4f3 1903cabc5f64 node specific crashes pods that run elsewhere of 2 workloads exit with 132 sigill on cpu 1 repo app runs gpu is an illegal instruction this s probably lacks avx failing here deployment pod ml api x ranker ');
INSERT INTO public.search VALUES (3717008552099840011, 11, 'ml', ' pa:mended na:ml im:registry.example/ml/mended:v2 im:mended:v2 im:registry.example/ml/mended im:mended no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a a0ea4443bd19 8519bd93fb05 ffde3715e702 81c411207e58 e876b1f19ddb d096fc839b3d a06aca5b24e2 c97703d46599 pod ml image not found names an that does exist cannot pull registry example mended v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3717016737284096012, 12, 'ml', ' pa:gateway na:ml im:registry.example/ml/gateway-x:v2 im:gateway-x:v2 im:registry.example/ml/gateway-x im:gateway-x no:gpu-1 pa:gateway-x ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 b56b338541a4 4841c7174447 6a4d7d2278dc 0253ecdffa11 ce1ad5e680bd 77ad95e8343b ffde3715e702 4c83df1a4486 fdaa57f629e5 dc5a634bfe66 d63f810c7d0a 8519bd93fb05 c97703d46599 89bf0b97b94c deployment ml image not found names an that does exist cannot pull registry example gateway x v2 the has no such or tag replica is ready pod gpu 1 ');
INSERT INTO public.search VALUES (3717017114771456013, 13, 'ml', ' pa:notebook na:ml im:registry.example/ml/notebook:v2 im:notebook:v2 im:registry.example/ml/notebook im:notebook no:gpu-1 ', ' d6b77d9b4578 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a e59a1392c09f 8519bd93fb05 ffde3715e702 a0e52cd4bb19 14fff105ef29 a2eb3c45762a d3d89401a800 c97703d46599 pod ml image not found names an that does exist cannot pull registry example notebook v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3717017492258816014, 14, 'ml', ' pa:in-doubt na:ml im:registry.example/ml/in-doubt:v2 im:in-doubt:v2 im:registry.example/ml/in-doubt im:in-doubt no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a 0d261e771bf8 8519bd93fb05 ffde3715e702 609edb8cb5fc 53cf48515671 da4216ca2ff8 0dc85eab3775 c97703d46599 pod ml image not found names an that does exist cannot pull registry example in doubt v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3717017756499968015, 15, 'ml', ' pa:unsent na:ml im:registry.example/ml/unsent:v2 im:unsent:v2 im:registry.example/ml/unsent im:unsent no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a ecf69332388e 8519bd93fb05 ffde3715e702 35ac52da14ff 4ddfbcf91bb6 e5ed9f1a8cd2 206f94d50f05 c97703d46599 pod ml image not found names an that does exist cannot pull registry example unsent v2 the has no such or tag gpu 1 ');
INSERT INTO public.search VALUES (3717018289176576016, 16, 'ml', ' pa:unrouted na:ml im:registry.example/ml/unrouted:v2 im:unrouted:v2 im:registry.example/ml/unrouted im:unrouted no:gpu-1 ', ' dad7b9454302 ef1226859a53 8ff322c25ee2 083b790dd01f 4841c7174447 6a4d7d2278dc d51f0374324a e5a30b74bf4f 8519bd93fb05 ffde3715e702 5460e5b31135 37909294e9b0 b7081e49b7f6 a0ef4268bad7 c97703d46599 pod ml image not found names an that does exist cannot pull registry example unrouted v2 the has no such or tag gpu 1 ');


--
-- Data for Name: silences; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.silences VALUES ('a908043e', '["namespace=sandbox"]', 'a course', 'lee', 1772402942.25, 1773007742.25, '');
INSERT INTO public.silences VALUES ('1044dec7', '["node=gpu-1"]', 'new disk', 'lee', 1772402942.25, 1772402942.25, 'dana');


--
-- Data for Name: timeline; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.timeline VALUES (1, 1772402400, 'c35211c572', 'opened', 'Cannot pull registry.example/ml/legacy:v2: the registry has no such image or tag.', 'firstfault', '04c12246f2cda587');
INSERT INTO public.timeline VALUES (2, 1772402585, '2ed379ba13', 'opened', 'Container main is OOM-killed. It has no memory limit, so the node ran out.', 'firstfault', '78984730ff5959ad');
INSERT INTO public.timeline VALUES (3, 1772402630, '1e5b752af3', 'opened', 'Cannot pull registry.example/ml/etl:v2: the registry has no such image or tag.', 'firstfault', 'f23be608f40a0a13');
INSERT INTO public.timeline VALUES (4, 1772402941, '2ed379ba13', 'acknowledged', 'Acknowledged by dana (command line): Raising the limit.', 'dana', 'acknowledged');
INSERT INTO public.timeline VALUES (5, 1772402941, '1e5b752af3', 'marked wrong', 'The diagnosis image-not-found was marked wrong by dana (command line): The mirror was behind.', 'dana', 'wrong');
INSERT INTO public.timeline VALUES (6, 1772402941, '1e5b752af3', 'resolved', 'It was deleted.', 'firstfault', 'a501dce4c5a42c16');
INSERT INTO public.timeline VALUES (7, 1772402992, '294599dbed', 'opened', 'Cannot pull registry.example/ml/closed:v2: the registry has no such image or tag.', 'firstfault', 'e9add64c92e5e80d');
INSERT INTO public.timeline VALUES (8, 1772402992, '79b1f63ff8', 'opened', 'Cannot pull registry.example/ml/snoozed:v2: the registry has no such image or tag.', 'firstfault', 'e9add64c92e5e80d');
INSERT INTO public.timeline VALUES (9, 1772402992, 'de3319956d', 'opened', 'Cannot pull registry.example/ml/homework:v2: the registry has no such image or tag.', 'firstfault', 'e9add64c92e5e80d');
INSERT INTO public.timeline VALUES (10, 1772403002.25, 'de3319956d', 'silenced', 'Silence a908043e on namespace=sandbox, by lee until 2026-03-08 22:09 UTC: a course', 'lee', 'silence a908043e');
INSERT INTO public.timeline VALUES (11, 1772403303.25, '79b1f63ff8', 'snoozed', 'Snoozed by dana until 2026-03-02 22:15 UTC (command line).', 'dana', 'snoozed');
INSERT INTO public.timeline VALUES (12, 1772403303.25, '294599dbed', 'manually resolved', 'Resolved by dana (command line).', 'dana', 'resolved');
INSERT INTO public.timeline VALUES (13, 1772403309.5, 'ca76ced795', 'opened', 'Container main exits with 132 (SIGILL). No replica is ready.', 'firstfault', '9e7cebc1aa7c0e64');
INSERT INTO public.timeline VALUES (14, 1772403549.5, '130db13bf8', 'opened', 'Container main exits with 132 (SIGILL). No replica is ready.', 'firstfault', '3631633408b319d6');
INSERT INTO public.timeline VALUES (15, 1772403849, 'eacfe0da23', 'opened', 'The kubelet stopped reporting. That affects 1 workload.', 'firstfault', 'c0ddf6cb8fba57c4');
INSERT INTO public.timeline VALUES (16, 1772407744.5, 'ca76ced795', 'reminded', 'Nobody has acknowledged it in 1 h.', 'firstfault', 'escalation 1772403364.5 0');
INSERT INTO public.timeline VALUES (17, 1772407744.5, '130db13bf8', 'reminded', 'Nobody has acknowledged it in 1 h.', 'firstfault', 'escalation 1772403604.5 0');
INSERT INTO public.timeline VALUES (18, 1772407749.5, '51a52db941', 'opened', 'Pods of 2 workloads exit with 132 (SIGILL) on cpu-1. repo/app:1 runs on gpu-1.', 'firstfault', '191ba918391a664e');
INSERT INTO public.timeline VALUES (19, 1772407749.5, 'ca76ced795', 'absorbed', 'This is part of a larger fault: Node cpu-1 crashes pods that run elsewhere.', 'firstfault', 'b652ea1fd39e748e');
INSERT INTO public.timeline VALUES (20, 1772407749.5, '130db13bf8', 'absorbed', 'This is part of a larger fault: Node cpu-1 crashes pods that run elsewhere.', 'firstfault', 'b652ea1fd39e748e');
INSERT INTO public.timeline VALUES (21, 1772407795, '7b07869d4b', 'opened', 'Cannot pull registry.example/ml/mended:v2: the registry has no such image or tag.', 'firstfault', 'b6d4e28a30904e45');
INSERT INTO public.timeline VALUES (22, 1772411698, 'b831ae02bd', 'opened', 'Cannot pull registry.example/ml/gateway-x:v2: the registry has no such image or tag. No replica is ready.', 'firstfault', '7feb8696e8900217');
INSERT INTO public.timeline VALUES (23, 1772411878, '913546b35c', 'opened', 'Cannot pull registry.example/ml/notebook:v2: the registry has no such image or tag.', 'firstfault', '8584c82389673e29');
INSERT INTO public.timeline VALUES (24, 1772412058, 'b9d52121d3', 'opened', 'Cannot pull registry.example/ml/in-doubt:v2: the registry has no such image or tag.', 'firstfault', '7ddab1f76ff1efa6');
INSERT INTO public.timeline VALUES (25, 1772412184, '89efacec92', 'opened', 'Cannot pull registry.example/ml/unsent:v2: the registry has no such image or tag.', 'firstfault', '46985d989eabeca7');
INSERT INTO public.timeline VALUES (26, 1772412254, '7b07869d4b', 'resolved', 'It has recovered and stayed healthy.', 'firstfault', 'abb77958aad99513');
INSERT INTO public.timeline VALUES (27, 1772412438, 'f15eafc96f', 'opened', 'Cannot pull registry.example/ml/unrouted:v2: the registry has no such image or tag.', 'firstfault', '62e3766bd5247ca6');


--
-- Name: deliveries_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.deliveries_number_seq', 43, true);


--
-- Name: event_marks_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.event_marks_number_seq', 2, true);


--
-- Name: incidents_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.incidents_number_seq', 16, true);


--
-- Name: outbox_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.outbox_number_seq', 75, true);


--
-- Name: timeline_number_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.timeline_number_seq', 27, true);


--
-- Name: firstfault_version firstfault_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.firstfault_version
    ADD CONSTRAINT firstfault_version_pkc PRIMARY KEY (version_num);


--
-- Name: aliases pk_aliases; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT pk_aliases PRIMARY KEY (cluster, alias, incident);


--
-- Name: clusters pk_clusters; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT pk_clusters PRIMARY KEY (name);


--
-- Name: deliveries pk_deliveries; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT pk_deliveries PRIMARY KEY (number);


--
-- Name: digests pk_digests; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.digests
    ADD CONSTRAINT pk_digests PRIMARY KEY (topic, target);


--
-- Name: event_counts pk_event_counts; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_counts
    ADD CONSTRAINT pk_event_counts PRIMARY KEY (at, cluster, namespace);


--
-- Name: event_marks pk_event_marks; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_marks
    ADD CONSTRAINT pk_event_marks PRIMARY KEY (number);


--
-- Name: feeds pk_feeds; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.feeds
    ADD CONSTRAINT pk_feeds PRIMARY KEY (cluster);


--
-- Name: followups pk_followups; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.followups
    ADD CONSTRAINT pk_followups PRIMARY KEY (incident);


--
-- Name: gaps pk_gaps; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.gaps
    ADD CONSTRAINT pk_gaps PRIMARY KEY (cluster, started);


--
-- Name: handling pk_handling; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.handling
    ADD CONSTRAINT pk_handling PRIMARY KEY (incident);


--
-- Name: identities pk_identities; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.identities
    ADD CONSTRAINT pk_identities PRIMARY KEY (identity);


--
-- Name: incidents pk_incidents; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT pk_incidents PRIMARY KEY (number);


--
-- Name: leases pk_leases; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.leases
    ADD CONSTRAINT pk_leases PRIMARY KEY (name);


--
-- Name: messages pk_messages; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.messages
    ADD CONSTRAINT pk_messages PRIMARY KEY (topic, sink);


--
-- Name: outbox pk_outbox; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT pk_outbox PRIMARY KEY (number);


--
-- Name: partitions pk_partitions; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.partitions
    ADD CONSTRAINT pk_partitions PRIMARY KEY (topic, partition);


--
-- Name: parts pk_parts; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.parts
    ADD CONSTRAINT pk_parts PRIMARY KEY (incident, role, name);


--
-- Name: placements pk_placements; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.placements
    ADD CONSTRAINT pk_placements PRIMARY KEY (incident, target);


--
-- Name: report_posts pk_report_posts; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.report_posts
    ADD CONSTRAINT pk_report_posts PRIMARY KEY (series, week);


--
-- Name: search pk_search; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.search
    ADD CONSTRAINT pk_search PRIMARY KEY (key);


--
-- Name: silences pk_silences; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.silences
    ADD CONSTRAINT pk_silences PRIMARY KEY (id);


--
-- Name: timeline pk_timeline; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.timeline
    ADD CONSTRAINT pk_timeline PRIMARY KEY (number);


--
-- Name: incidents uq_incidents_id; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT uq_incidents_id UNIQUE (id);


--
-- Name: search uq_search_number; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.search
    ADD CONSTRAINT uq_search_number UNIQUE (number);


--
-- Name: timeline uq_timeline_incident_fingerprint; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.timeline
    ADD CONSTRAINT uq_timeline_incident_fingerprint UNIQUE (incident, fingerprint);


--
-- Name: ix_aliases_incident; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_aliases_incident ON public.aliases USING btree (incident);


--
-- Name: ix_deliveries_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_deliveries_at ON public.deliveries USING btree (at);


--
-- Name: ix_deliveries_topic; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_deliveries_topic ON public.deliveries USING btree (topic);


--
-- Name: ix_digests_target; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_digests_target ON public.digests USING btree (target, started);


--
-- Name: ix_event_marks_cluster; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_event_marks_cluster ON public.event_marks USING btree (cluster, at);


--
-- Name: ix_followups_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_followups_due ON public.followups USING btree (due) WHERE (due IS NOT NULL);


--
-- Name: ix_gaps_ended; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_gaps_ended ON public.gaps USING btree (ended);


--
-- Name: ix_handling_closed_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_handling_closed_at ON public.handling USING btree (closed_at) WHERE (closed_at IS NOT NULL);


--
-- Name: ix_handling_wrong_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_handling_wrong_at ON public.handling USING btree (wrong_at) WHERE (wrong_at IS NOT NULL);


--
-- Name: ix_incidents_cause; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_cause ON public.incidents USING btree (cause, opened_at);


--
-- Name: ix_incidents_cluster; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_cluster ON public.incidents USING btree (cluster, opened_at);


--
-- Name: ix_incidents_fixer; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_fixer ON public.incidents USING btree (fixer, opened_at);


--
-- Name: ix_incidents_inventory; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_inventory ON public.incidents USING btree (inventory) WHERE (inventory IS NOT NULL);


--
-- Name: ix_incidents_kind_lower; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_kind_lower ON public.incidents USING btree (kind_lower, opened_at);


--
-- Name: ix_incidents_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_name ON public.incidents USING btree (name, opened_at);


--
-- Name: ix_incidents_namespace; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_namespace ON public.incidents USING btree (namespace, opened_at);


--
-- Name: ix_incidents_one_open_per_subject; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX ix_incidents_one_open_per_subject ON public.incidents USING btree (cluster, api_group, kind, namespace, name) WHERE (resolved_at IS NULL);


--
-- Name: ix_incidents_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_open ON public.incidents USING btree (opened_at) WHERE (resolved_at IS NULL);


--
-- Name: ix_incidents_opened_at; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_opened_at ON public.incidents USING btree (opened_at);


--
-- Name: ix_incidents_parent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_parent ON public.incidents USING btree (parent) WHERE (parent IS NOT NULL);


--
-- Name: ix_incidents_pattern; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_pattern ON public.incidents USING btree (pattern, opened_at);


--
-- Name: ix_incidents_recent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_recent ON public.incidents USING btree (cluster, resolved_at);


--
-- Name: ix_incidents_resolved; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_resolved ON public.incidents USING btree (resolved_at, onset) WHERE (resolved_at IS NOT NULL);


--
-- Name: ix_incidents_severity; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_incidents_severity ON public.incidents USING btree (severity, opened_at);


--
-- Name: ix_messages_destination; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_messages_destination ON public.messages USING btree (destination, written_at);


--
-- Name: ix_outbox_cluster; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_outbox_cluster ON public.outbox USING btree (cluster, target);


--
-- Name: ix_outbox_incident; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_outbox_incident ON public.outbox USING btree (incident);


--
-- Name: ix_outbox_topic; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_outbox_topic ON public.outbox USING btree (topic);


--
-- Name: ix_parts_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_parts_name ON public.parts USING btree (name);


--
-- Name: ix_placements_digest; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_placements_digest ON public.placements USING btree (digest) WHERE (digest IS NOT NULL);


--
-- Name: ix_placements_target; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_placements_target ON public.placements USING btree (target, at);


--
-- Name: ix_silences_until; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_silences_until ON public.silences USING btree (until);


--
-- Name: ix_timeline_kind; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX ix_timeline_kind ON public.timeline USING btree (kind, at);


--
-- Name: search_words; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX search_words ON public.search USING gin (string_to_array(terms, ' '::text));


--
-- Name: aliases fk_aliases_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT fk_aliases_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: aliases fk_aliases_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT fk_aliases_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: digests fk_digests_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.digests
    ADD CONSTRAINT fk_digests_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: event_counts fk_event_counts_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_counts
    ADD CONSTRAINT fk_event_counts_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: event_marks fk_event_marks_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.event_marks
    ADD CONSTRAINT fk_event_marks_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: feeds fk_feeds_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.feeds
    ADD CONSTRAINT fk_feeds_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: followups fk_followups_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.followups
    ADD CONSTRAINT fk_followups_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: gaps fk_gaps_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.gaps
    ADD CONSTRAINT fk_gaps_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: handling fk_handling_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.handling
    ADD CONSTRAINT fk_handling_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: identities fk_identities_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.identities
    ADD CONSTRAINT fk_identities_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: incidents fk_incidents_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT fk_incidents_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: outbox fk_outbox_cluster; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT fk_outbox_cluster FOREIGN KEY (cluster) REFERENCES public.clusters(name);


--
-- Name: outbox fk_outbox_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT fk_outbox_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: parts fk_parts_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.parts
    ADD CONSTRAINT fk_parts_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: placements fk_placements_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.placements
    ADD CONSTRAINT fk_placements_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- Name: search fk_search_number; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.search
    ADD CONSTRAINT fk_search_number FOREIGN KEY (number) REFERENCES public.incidents(number) ON DELETE CASCADE;


--
-- Name: timeline fk_timeline_incident; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.timeline
    ADD CONSTRAINT fk_timeline_incident FOREIGN KEY (incident) REFERENCES public.incidents(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


