BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'kept');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'tailwise:owner:05234efccc794725a17aeeb6509c04e1','null');
INSERT INTO "study_system_attributes" VALUES(2,1,'tailwise:job','{"id": "bdd7120496ac4f30b7225a882f7b5c57", "search": {"digest": "95392bb2d664ad4ad6aaffcba2d537adbd6271cf4b4be85790bfa152d1447000", "rows": 120, "columns": {"a": "number", "kind": "category"}, "settings": {"cv": 2, "exposure": null, "holdout": 0.2, "metric": "f1", "positive class": "large", "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "space for bootstraps": [0], "space for pool": ["naive_bayes", "logistic"], "space for weighting": ["stacked"], "tail": "both", "target": "y", "task": "classification"}}, "space": {"pool": ["naive_bayes", "logistic"], "balancing": ["none", "smote", "class_weight", "upsample", "downsample"], "level": [100, 300, 500, "even"], "bootstraps": [0], "weighting": ["stacked"], "thinning": [0.0, 0.1, 0.3, 0.8], "voting": ["soft"], "guard": [true], "calibrate": [true], "population": [null], "generations": [null]}, "source": null, "options": {"categorical": [], "cv": 2, "date": [], "date_order": null, "decimal": null, "drop": [], "encoding": null, "experiment": null, "exposure": null, "extend": null, "file_format": null, "fold_column": null, "footer": null, "group": null, "header": null, "holdout": null, "id": [], "keep": [], "keep_case": [], "log": "all", "max_fit_time": null, "max_latency": null, "metric": null, "missing": [], "name": "kept", "not_missing": [], "numeric": [], "positive": null, "preset": "default", "relevance": "boxplot", "relevance_points": null, "seed": 0, "segment": [], "separator": null, "serialization_format": "skops", "sheet": null, "signature": "outputs", "space": {"pool": ["naive_bayes", "logistic"], "weighting": ["stacked"], "bootstraps": [0]}, "tail": "both", "target": "y", "task": "auto", "test": null, "text": [], "thousands": null, "time": null, "time_column": null, "trials": 4, "warm_start": null, "weight": null}, "objects": [], "experiments": ["1"], "result": {"run_id": "b1216e236c7f48b9b2e08738ad6e3698", "model_uri": "models:/kept/1", "model_name": "kept", "model_version": 1, "aliases": ["champion", "challenger"], "target": "y", "task": "classification", "metric": "f1", "trials": 4, "winner": 1, "study_name": "kept", "study_storage": "sqlite:////optuna.db", "validation": {"f1": 0.8, "precision": 0.7368421052631579, "recall": 0.875, "roc_auc": 0.946875, "average_precision": 0.8801021027583528, "mcc": 0.759987048851768, "balanced_accuracy": 0.90625, "log_loss": 0.20534534591548778}, "test": {"f1": 0.8, "precision": 0.6666666666666666, "recall": 1.0, "roc_auc": 1.0, "average_precision": 1.0, "mcc": 0.7745966692414834, "balanced_accuracy": 0.95, "log_loss": 0.1184643531492859}, "plain": "logistic", "plain_validation": {"f1": 0.8, "precision": 0.7368421052631579, "recall": 0.875, "roc_auc": 0.946875, "average_precision": 0.8801021027583528, "mcc": 0.759987048851768, "balanced_accuracy": 0.90625, "log_loss": 0.20534534591548778}, "plain_test": {"f1": 0.8, "precision": 0.6666666666666666, "recall": 1.0, "roc_auc": 1.0, "average_precision": 1.0, "mcc": 0.7745966692414834, "balanced_accuracy": 0.95, "log_loss": 0.1184643531492859}, "latency_ms": 0.7935059984447435, "interrupted": false, "promoted": false, "promotion": null, "drift": [], "notes": ["The task is classification, because ''y'' holds labels.", "The positive class is ''large'' (20 of 120 rows), the rarest; name another with --positive.", "The test scores come from a fit without the holdout. The winner was then refitted on all 120 rows."]}, "format": 1}');
INSERT INTO "study_system_attributes" VALUES(3,1,'study:metric_names','["f1"]');
INSERT INTO "study_system_attributes" VALUES(4,1,'dashboard:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(5,1,'dashboard:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/b1216e236c7f48b9b2e08738ad6e3698), and its [report](http://127.0.0.1:5000/#/experiments/1/runs/b1216e236c7f48b9b2e08738ad6e3698/artifacts/report.html)"');
INSERT INTO "study_system_attributes" VALUES(6,1,'dashboard:1:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(7,1,'dashboard:1:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/c7eb26b3150d4e048e01b83c5e916a07)\n\n    1.000  naive_bayes\n    \n    tailwise register --study kept --trial 0"');
INSERT INTO "study_system_attributes" VALUES(8,1,'dashboard:2:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(9,1,'dashboard:2:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/4fd3063becaf4dcd831a9c32b19e6c32)\n\n    1.000  logistic\n    \n    tailwise register --study kept --trial 1"');
INSERT INTO "study_system_attributes" VALUES(10,1,'dashboard:3:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(11,1,'dashboard:3:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/5787eea876694512ad012e8d09971068)\n\n    1.000  naive_bayes, class_weight to even\n    \n    tailwise register --study kept --trial 2"');
INSERT INTO "study_system_attributes" VALUES(12,1,'dashboard:4:note_ver','1');
INSERT INTO "study_system_attributes" VALUES(13,1,'dashboard:4:note_str:0','"[MLflow run](http://127.0.0.1:5000/#/experiments/1/runs/f96c45d564ca4c409203a66e62eded01)\n\n    0.539  logistic\n    0.244  naive_bayes\n    0.217  naive_bayes, class_weight to even\n    \n    tailwise register --study kept --trial 3"');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'metric','"f1"');
INSERT INTO "study_user_attributes" VALUES(2,1,'target','"y"');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_run_id','"b1216e236c7f48b9b2e08738ad6e3698"');
INSERT INTO "study_user_attributes" VALUES(4,1,'winner','1');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'pool',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["naive_bayes", "logistic", "blend"]}}');
INSERT INTO "trial_params" VALUES(2,1,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "smote", "class_weight", "upsample", "downsample"]}}');
INSERT INTO "trial_params" VALUES(3,1,'level',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [100, 300, 500, "even"]}}');
INSERT INTO "trial_params" VALUES(4,1,'bootstraps',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 0}}');
INSERT INTO "trial_params" VALUES(5,1,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["stacked"]}}');
INSERT INTO "trial_params" VALUES(6,1,'thinning',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 0.1, 0.3, 0.8]}}');
INSERT INTO "trial_params" VALUES(7,1,'voting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["soft"]}}');
INSERT INTO "trial_params" VALUES(8,1,'guard',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(9,1,'calibrate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(10,1,'population',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(11,1,'generations',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(12,2,'pool',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["naive_bayes", "logistic", "blend"]}}');
INSERT INTO "trial_params" VALUES(13,2,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "smote", "class_weight", "upsample", "downsample"]}}');
INSERT INTO "trial_params" VALUES(14,2,'level',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [100, 300, 500, "even"]}}');
INSERT INTO "trial_params" VALUES(15,2,'bootstraps',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 0}}');
INSERT INTO "trial_params" VALUES(16,2,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["stacked"]}}');
INSERT INTO "trial_params" VALUES(17,2,'thinning',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 0.1, 0.3, 0.8]}}');
INSERT INTO "trial_params" VALUES(18,2,'voting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["soft"]}}');
INSERT INTO "trial_params" VALUES(19,2,'guard',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(20,2,'calibrate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(21,2,'population',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(22,2,'generations',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(23,3,'pool',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["naive_bayes", "logistic", "blend"]}}');
INSERT INTO "trial_params" VALUES(24,3,'balancing',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "smote", "class_weight", "upsample", "downsample"]}}');
INSERT INTO "trial_params" VALUES(25,3,'level',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [100, 300, 500, "even"]}}');
INSERT INTO "trial_params" VALUES(26,3,'bootstraps',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 0}}');
INSERT INTO "trial_params" VALUES(27,3,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["stacked"]}}');
INSERT INTO "trial_params" VALUES(28,3,'thinning',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 0.1, 0.3, 0.8]}}');
INSERT INTO "trial_params" VALUES(29,3,'voting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["soft"]}}');
INSERT INTO "trial_params" VALUES(30,3,'guard',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(31,3,'calibrate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(32,3,'population',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(33,3,'generations',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(34,4,'pool',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["naive_bayes", "logistic", "blend"]}}');
INSERT INTO "trial_params" VALUES(35,4,'balancing',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["none", "smote", "class_weight", "upsample", "downsample"]}}');
INSERT INTO "trial_params" VALUES(36,4,'level',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [100, 300, 500, "even"]}}');
INSERT INTO "trial_params" VALUES(37,4,'bootstraps',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 0}}');
INSERT INTO "trial_params" VALUES(38,4,'weighting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["stacked"]}}');
INSERT INTO "trial_params" VALUES(39,4,'thinning',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.0, 0.1, 0.3, 0.8]}}');
INSERT INTO "trial_params" VALUES(40,4,'voting',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["soft"]}}');
INSERT INTO "trial_params" VALUES(41,4,'guard',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(42,4,'calibrate',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [true]}}');
INSERT INTO "trial_params" VALUES(43,4,'population',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
INSERT INTO "trial_params" VALUES(44,4,'generations',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'tailwise:columns','["naive_bayes"]');
INSERT INTO "trial_system_attributes" VALUES(2,1,'artifacts:0be46263-3834-45ff-a4d8-dac1e125d93e','"{\"artifact_id\": \"0be46263-3834-45ff-a4d8-dac1e125d93e\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(3,2,'tailwise:columns','["logistic"]');
INSERT INTO "trial_system_attributes" VALUES(4,2,'artifacts:602284c5-bb83-4822-a081-c1209e46cdfa','"{\"artifact_id\": \"602284c5-bb83-4822-a081-c1209e46cdfa\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(5,3,'tailwise:columns','["naive_bayes.class_weight"]');
INSERT INTO "trial_system_attributes" VALUES(6,3,'artifacts:52bbb2c8-0374-4562-8bc4-303ade0b5486','"{\"artifact_id\": \"52bbb2c8-0374-4562-8bc4-303ade0b5486\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
INSERT INTO "trial_system_attributes" VALUES(7,4,'tailwise:columns','["trial_1.logistic", "trial_0.naive_bayes", "trial_2.naive_bayes.class_weight"]');
INSERT INTO "trial_system_attributes" VALUES(8,4,'artifacts:074c27c5-9d1a-4644-9711-c331d9de8aa8','"{\"artifact_id\": \"074c27c5-9d1a-4644-9711-c331d9de8aa8\", \"filename\": \"weights.json\", \"mimetype\": \"application/json\", \"encoding\": null}"');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'mlflow_run_id','"c7eb26b3150d4e048e01b83c5e916a07"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'f1','0.6842105263157895');
INSERT INTO "trial_user_attributes" VALUES(3,1,'precision','0.5909090909090909');
INSERT INTO "trial_user_attributes" VALUES(4,1,'recall','0.8125');
INSERT INTO "trial_user_attributes" VALUES(5,1,'roc_auc','0.873046875');
INSERT INTO "trial_user_attributes" VALUES(6,1,'average_precision','0.6181765057805112');
INSERT INTO "trial_user_attributes" VALUES(7,1,'mcc','0.6206915379300617');
INSERT INTO "trial_user_attributes" VALUES(8,1,'balanced_accuracy','0.85');
INSERT INTO "trial_user_attributes" VALUES(9,1,'log_loss','0.34823000811661947');
INSERT INTO "trial_user_attributes" VALUES(10,1,'members','1');
INSERT INTO "trial_user_attributes" VALUES(11,1,'kept_members','1');
INSERT INTO "trial_user_attributes" VALUES(12,1,'threshold','0.3100255188723878');
INSERT INTO "trial_user_attributes" VALUES(13,1,'fit_seconds','0.01502403099584626');
INSERT INTO "trial_user_attributes" VALUES(14,1,'weights','{"naive_bayes": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(15,2,'mlflow_run_id','"4fd3063becaf4dcd831a9c32b19e6c32"');
INSERT INTO "trial_user_attributes" VALUES(16,2,'f1','0.8');
INSERT INTO "trial_user_attributes" VALUES(17,2,'precision','0.7368421052631579');
INSERT INTO "trial_user_attributes" VALUES(18,2,'recall','0.875');
INSERT INTO "trial_user_attributes" VALUES(19,2,'roc_auc','0.946875');
INSERT INTO "trial_user_attributes" VALUES(20,2,'average_precision','0.8801021027583528');
INSERT INTO "trial_user_attributes" VALUES(21,2,'mcc','0.759987048851768');
INSERT INTO "trial_user_attributes" VALUES(22,2,'balanced_accuracy','0.90625');
INSERT INTO "trial_user_attributes" VALUES(23,2,'log_loss','0.20534534591548778');
INSERT INTO "trial_user_attributes" VALUES(24,2,'members','1');
INSERT INTO "trial_user_attributes" VALUES(25,2,'kept_members','1');
INSERT INTO "trial_user_attributes" VALUES(26,2,'threshold','0.34298953732650156');
INSERT INTO "trial_user_attributes" VALUES(27,2,'fit_seconds','0.007753042002150323');
INSERT INTO "trial_user_attributes" VALUES(28,2,'weights','{"logistic": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(29,3,'mlflow_run_id','"5787eea876694512ad012e8d09971068"');
INSERT INTO "trial_user_attributes" VALUES(30,3,'f1','0.6842105263157895');
INSERT INTO "trial_user_attributes" VALUES(31,3,'precision','0.5909090909090909');
INSERT INTO "trial_user_attributes" VALUES(32,3,'recall','0.8125');
INSERT INTO "trial_user_attributes" VALUES(33,3,'roc_auc','0.874609375');
INSERT INTO "trial_user_attributes" VALUES(34,3,'average_precision','0.621869687598693');
INSERT INTO "trial_user_attributes" VALUES(35,3,'mcc','0.6206915379300617');
INSERT INTO "trial_user_attributes" VALUES(36,3,'balanced_accuracy','0.85');
INSERT INTO "trial_user_attributes" VALUES(37,3,'log_loss','0.33011779151745363');
INSERT INTO "trial_user_attributes" VALUES(38,3,'members','1');
INSERT INTO "trial_user_attributes" VALUES(39,3,'kept_members','1');
INSERT INTO "trial_user_attributes" VALUES(40,3,'threshold','0.3100255188723878');
INSERT INTO "trial_user_attributes" VALUES(41,3,'fit_seconds','0.0042649140013963915');
INSERT INTO "trial_user_attributes" VALUES(42,3,'weights','{"naive_bayes.class_weight": 1.0}');
INSERT INTO "trial_user_attributes" VALUES(43,4,'mlflow_run_id','"f96c45d564ca4c409203a66e62eded01"');
INSERT INTO "trial_user_attributes" VALUES(44,4,'f1','0.7027027027027027');
INSERT INTO "trial_user_attributes" VALUES(45,4,'precision','0.6190476190476191');
INSERT INTO "trial_user_attributes" VALUES(46,4,'recall','0.8125');
INSERT INTO "trial_user_attributes" VALUES(47,4,'roc_auc','0.91015625');
INSERT INTO "trial_user_attributes" VALUES(48,4,'average_precision','0.6864347785194824');
INSERT INTO "trial_user_attributes" VALUES(49,4,'mcc','0.6423172335936727');
INSERT INTO "trial_user_attributes" VALUES(50,4,'balanced_accuracy','0.85625');
INSERT INTO "trial_user_attributes" VALUES(51,4,'log_loss','0.26443601233149516');
INSERT INTO "trial_user_attributes" VALUES(52,4,'members','3');
INSERT INTO "trial_user_attributes" VALUES(53,4,'kept_members','3');
INSERT INTO "trial_user_attributes" VALUES(54,4,'threshold','0.2994328575260271');
INSERT INTO "trial_user_attributes" VALUES(55,4,'fit_seconds','0.027041986999392975');
INSERT INTO "trial_user_attributes" VALUES(56,4,'weights','{"trial_1.logistic": 0.5390388401799697, "trial_0.naive_bayes": 0.2441502069124637, "trial_2.naive_bayes.class_weight": 0.21681095290756652}');
INSERT INTO "trial_user_attributes" VALUES(57,4,'blend','true');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,6.84210526315789491214e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,0.8,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,6.84210526315789491214e-01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,7.0270270270270274171e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-25 22:05:56.565885','2026-12-25 22:05:56.602687');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-25 22:05:56.566917','2026-12-25 22:05:56.636642');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2026-12-25 22:05:56.581520','2026-12-25 22:05:56.666994');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2026-12-25 22:05:56.667699','2026-12-25 22:05:56.687297');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
